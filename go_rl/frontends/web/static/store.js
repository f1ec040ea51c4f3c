// All that the page knows. Each part of the page draws itself again whenever this changes.

export const state = {
  offer: null, // what the server allows
  table: null, // the game, as the server last told it
  received: 0, // when that was, on performance.now()
  rewinds: 0, // counts the undos and new games, after which what was known about a move number is void
  at: null, // the move that is being looked at; null follows the game
  position: null, // the one on the board
  pending: null, // the action that was clicked and that the server has not yet judged
  notice: "",
  paused: false,
  released: null, // the version of the table at which a waiting machine was told to move
  thinkingSince: null, // while the machine is being asked for its move
  mode: "off", // of showing the thinking: "off", "network" or "steps"
  thinker: "auto",
  thought: null, // the server's answer about the position on the board, or an error, with its `subject`
};

/** Names the thinking that should be on show, or is null. */
export const subject = () =>
  state.mode === "off" || state.position.legal.length === 0
    ? null
    : `${state.rewinds} ${state.position.at} ${state.mode} ${state.thinker}`;
export const thought = () => (state.thought?.subject === subject() ? state.thought : null);

const listeners = [];

export const subscribe = (listener) => listeners.push(listener);

export function update(changes = {}) {
  Object.assign(state, changes);
  if (state.table) listeners.forEach((listener) => listener());
}

/**
 * Runs `work` once for each new value of `wanted()` other than null, one at a time, so that a page never floods the
 * server. `work` is given a function that says whether its answer is still wanted.
 */
export function keepUp(wanted, work) {
  let done = null,
    busy = false;
  async function check() {
    const subject = wanted();
    if (subject !== done) done = null;
    if (busy || subject === null || subject === done) return;
    busy = true;
    await null; // Let every listener see this change before `work` makes the next.
    let abandoned = false;
    await work(() => !(abandoned ||= wanted() !== subject));
    [done, busy] = [abandoned ? null : subject, false];
    check();
  }
  subscribe(check);
}
