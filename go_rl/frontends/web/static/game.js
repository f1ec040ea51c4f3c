// Playing: requests to the server, and applying its answers. Only the server knows the rules.

import { get, post, send, sleep } from "./api.js";
import { hint } from "./notice.js";
import { whenChanged, state, currentAnalysis, update } from "./store.js";

const STALE = 409;
const MOVE_GAP_MS = 450; // milliseconds at least between the moves of two machines, so that people can follow
const PREVIEW_MS = 1200; // milliseconds for which a network's analysis is on the board before its move

export const gamePath = (rest = "") => `games/${state.session.key}${rest}`;
export const lastMove = () => state.session.position.at;
export const isLive = () => !state.session.result && !state.session.isRecord;
export const isCounting = () => state.session.isCounting && state.at === null;
const agentToPlay = () => state.session.players[state.session.position.toPlay].agent;
export const machineToPlay = () => isLive() && agentToPlay() !== null;
export const onlyMachines = () => state.session.players.every((player) => player.agent);
/** Is the game a record, or a variation that nobody plays against? A click may then try a move in any position. */
export const isStudy = () =>
  state.file !== null && !state.session.clock && state.session.players.every((player) => !player.agent);
export const mayTry = () => isStudy() && (state.session.isRecord || state.at !== null);
export const mayPlay = () => isLive() && !machineToPlay() && state.at === null && state.pending === null;
const isAnalysisShown = () =>
  state.options.agents.some(({ name, shows }) => name === agentToPlay() && shows === state.mode);
/** While its search is being stepped through, a machine waits for "Let it move". */
export const awaitsRelease = () =>
  state.mode === "steps" && isAnalysisShown() && state.released !== state.session.version;
/** If a network's analysis is on show, it appears before the network moves. */
const showsFirst = () => state.mode === "network" && isAnalysisShown() && state.at === null;
export const isHeld = () => state.paused || awaitsRelease();

/** Switch to another session, with these changes to the state. */
function openSession(session, changes = {}) {
  const old = state.session && gamePath();
  const fresh = {
    pending: null,
    notice: "",
    paused: false,
    released: null,
    isMachineAsked: false,
    thought: 0,
    at: null,
    unchanged: 0,
  };
  Object.assign(state, fresh, { session, position: session.position, file: session.file, rewinds: state.rewinds + 1 });
  accept(session, changes);
  if (old) send("DELETE", old).catch(() => {});
}

/** The position at move `at` is fetched first, so that the last one never flashes by. Null is the last one. */
export async function openAt(session, at, changes) {
  const position =
    at !== null && at < session.position.at ? await get(`games/${session.key}/positions/${at}`) : session.position;
  openSession(session, { ...changes, at, position });
}

export function openNewGame(session, changes = {}) {
  const fresh = { opened: state.opened + 1, fileName: "game.sgf", isUnsaved: false, review: null };
  return openAt(session, session.isRecord ? 0 : null, { ...fresh, ...changes });
}

/** Show another line of the file's tree, whose first `unchanged` positions are those of this one. */
export const openLine = (choices, at, unchanged) =>
  post(gamePath("/line"), { choices })
    .then((session) => openAt(session, at, { unchanged }))
    .catch(showError);

/** Play on from the position on the board. Any later moves stay in the game's tree. */
export async function playOn(players, isWanted = () => true) {
  const { at } = state.position;
  const session = await post(gamePath("/continue"), { ...players, at, keep_later_moves: true });
  if (isWanted()) openSession(session, { unchanged: at });
}

/** Answers can arrive out of order, so an older one is dropped. */
function accept(session, changes = {}) {
  if (session.key !== state.session.key) return;
  if (session.version > state.session.version) state.isUnsaved = true;
  if (session.version > state.session.version && session.position.at !== lastMove()) state.thought = 0;
  if (session.version >= state.session.version) Object.assign(state, { session, received: performance.now() });
  Object.assign(state, changes);
  goTo(state.at);
}

export function goTo(at) {
  const isLast = at === null || Math.max(at, 0) >= lastMove();
  update(isLast ? { at: null, position: state.session.position } : { at: Math.max(at, 0) });
}

const refresh = (changes) => get(gamePath()).then((session) => accept(session, changes), showError);

export const showError = (error) => update({ notice: error.message });

/** Ask for a change to the game. After a refusal the page catches up, since its game may be out of date. */
async function change(path, body, changes = () => ({})) {
  const { key } = state.session;
  try {
    accept(await post(gamePath(path), body), { pending: null, ...changes() });
  } catch (error) {
    if (key !== state.session.key) return;
    await refresh({ pending: null });
    update({ pending: null });
    if (error.status !== STALE) hint(error.message);
  }
}

export async function play(action) {
  if (state.pending !== null) return;
  if (state.at !== null) return hint("To move in this position, choose “Play from here”.");
  if (isCounting()) return changeCount("/toggle", action);
  if (machineToPlay()) return hint("It is the machine’s turn.");
  // A move that the server did not list as legal is still sent, so that the server says why it is illegal.
  update({ pending: state.position.legal.includes(action) ? action : null });
  await change("/move", { version: state.session.version, action, seconds: state.thought });
}

/** The server ends the game at any move that comes too late, so this sends none. */
export const runOutOfTime = () => change("/move", { version: state.session.version, seconds: state.thought });

export const changeCount = (path, action) => change(path, { version: state.session.version, action });

const rewoundTo = (to) => () => ({ at: null, rewinds: state.rewinds + 1, unchanged: to + 1 });

export function undo() {
  const to = state.session.undoTarget;
  update({ paused: onlyMachines() });
  change(`/undo?to=${to}`, {}, rewoundTo(to));
}

export const takeBackPasses = () => change("/play-on", { version: state.session.version }, rewoundTo(lastMove() - 2));

export const resign = () => change("/resign", {}, () => ({ at: null }));

export const togglePause = () =>
  update(isHeld() ? { paused: false, released: state.session.version } : { paused: true });

whenChanged(
  () => (state.at === null ? null : `${state.rewinds} ${state.at}`),
  async () => {
    const { rewinds } = state;
    try {
      const position = await get(gamePath(`/positions/${state.at}`));
      // While the slider is dragged, the positions on the way are shown too.
      if (rewinds === state.rewinds && state.at !== null) update({ position });
    } catch (error) {
      if (rewinds !== state.rewinds) return;
      goTo(state.position.at);
      showError(error);
    }
  },
);

// The machine moves only when its page asks, so a closed tab costs the server nothing.
whenChanged(
  () =>
    machineToPlay() && !isHeld() && (!showsFirst() || currentAnalysis())
      ? `${state.session.key} ${state.session.version}`
      : null,
  async (stillWanted) => {
    if (showsFirst()) await sleep(PREVIEW_MS);
    else if (onlyMachines()) await sleep(state.received + MOVE_GAP_MS - performance.now());
    if (!stillWanted()) return;
    update({ isMachineAsked: true, thought: 0 });
    try {
      accept(await post(gamePath("/machine-move"), { version: state.session.version }), { isMachineAsked: false });
    } catch (error) {
      update({ isMachineAsked: false });
      if (!stillWanted()) return;
      if (error.status === STALE) await refresh();
      else update({ paused: true, notice: error.message });
    }
  },
);
