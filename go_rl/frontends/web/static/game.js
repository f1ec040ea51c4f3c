// Playing: what is sent to the server, and what is done with its answers. The rules are the server's alone.

import { get, post, send, sleep } from "./api.js";
import { keepUp, state, thought, update } from "./store.js";

const STALE = 409;
const PACE = 450; // milliseconds at least between the moves of two machines, so that people can follow
const GLANCE = 1200; // milliseconds for which a network's thinking is on the board before its move

export const gamePath = (rest = "") => `games/${state.table.key}${rest}`;
export const lastMove = () => state.table.position.at;
export const isLive = () => !state.table.result && !state.table.isRecord;
const agentToPlay = () => state.table.players[state.table.position.toPlay].agent;
export const machineToPlay = () => isLive() && agentToPlay() !== null;
export const onlyMachines = () => state.table.players.every((player) => player.agent);
export const mayPlay = () => isLive() && !machineToPlay() && state.at === null && state.pending === null;
const isWatched = () => state.offer.agents.some(({ name, shows }) => name === agentToPlay() && shows === state.mode);
/** While its search can be stepped through, a machine waits to be told. */
export const awaitsRelease = () => state.mode === "steps" && isWatched() && state.released !== state.table.version;
/** A network that is watched shows its thinking first, and then moves. */
const showsFirst = () => state.mode === "network" && isWatched() && state.at === null;
export const isHeld = () => state.paused || awaitsRelease();

/** Sit down at another game. A record opens at its first position. */
export function enter(table) {
  if (state.table) send("DELETE", gamePath()).catch(() => {});
  sessionStorage.setItem("game", table.key);
  const fresh = { pending: null, notice: "", paused: false, released: null, thinkingSince: null, at: null };
  update({ ...fresh, table, position: table.position, received: performance.now(), rewinds: state.rewinds + 1 });
  if (table.isRecord) goTo(0);
}

/** A reloaded tab and a duplicated one look alike, so each takes a copy of the game, and no two ever share one. */
export async function firstTable() {
  const key = sessionStorage.getItem("game");
  return (key && (await post(`games/${key}/copy`).catch(() => null))) || post("games/first");
}

/** Answers can overtake each other, so an older one is dropped. */
function accept(table, changes = {}) {
  if (table.key !== state.table.key) return;
  if (table.version >= state.table.version) Object.assign(state, { table, received: performance.now() });
  Object.assign(state, changes);
  if (state.at >= lastMove()) state.at = null;
  update(state.at === null ? { position: state.table.position } : {});
}

export const refresh = () => get(gamePath()).then(accept, complain);

export function complain(error) {
  if (error.status === STALE) return refresh();
  update({ notice: error.message });
}

export async function play(action) {
  if (state.pending !== null) return;
  if (state.at !== null || state.table.isRecord)
    return update({ notice: "To move in this position, choose “Play from here”." });
  if (machineToPlay()) return update({ notice: "It is the machine’s turn." });
  // A move that the server did not list as legal is still sent, to be told the reason.
  update({ pending: state.position.legal.includes(action) ? action : null, notice: "" });
  try {
    accept(await post(gamePath("/move"), { version: state.table.version, action }), { pending: null });
  } catch (error) {
    update({ pending: null });
    complain(error);
  }
}

export function undo() {
  update({ paused: onlyMachines(), notice: "" });
  post(gamePath("/undo")).then((table) => accept(table, { at: null, rewinds: state.rewinds + 1 }), complain);
}

export const resign = () =>
  post(gamePath("/resign")).then((table) => accept(table, { at: null, notice: "" }), complain);

export const togglePause = () =>
  update(isHeld() ? { paused: false, released: state.table.version, notice: "" } : { paused: true });

export function goTo(at) {
  accept(state.table, { at: Math.max(at, 0), notice: "" });
}

keepUp(
  () => (state.at === null ? null : `${state.rewinds} ${state.at}`),
  async () => {
    const { rewinds } = state;
    // While the slider is dragged, the positions on the way are shown too.
    const show = (position) => rewinds === state.rewinds && state.at !== null && update({ position });
    await get(gamePath(`/positions/${state.at}`)).then(show, complain);
  },
);

// The machine moves only when its page asks, so a closed tab costs the server nothing.
keepUp(
  () =>
    machineToPlay() && !isHeld() && (!showsFirst() || thought()) ? `${state.table.key} ${state.table.version}` : null,
  async (stillWanted) => {
    if (showsFirst()) await sleep(GLANCE);
    else if (onlyMachines()) await sleep(state.received + PACE - performance.now());
    if (!stillWanted()) return;
    update({ thinkingSince: performance.now() });
    try {
      accept(await post(gamePath("/machine-move"), { version: state.table.version }), { thinkingSince: null });
    } catch (error) {
      update({ thinkingSince: null });
      if (!stillWanted()) return;
      if (error.status !== STALE) update({ paused: true });
      await complain(error);
    }
  },
);
