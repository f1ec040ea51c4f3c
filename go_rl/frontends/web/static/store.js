// The page's state. Each part of the page subscribes to it, and redraws itself after every update.

export const state = {
  options: null, // the server's agents and its limits
  session: null, // the game, as the server last sent it
  received: 0, // when it arrived, on performance.now()
  file: null, // the SGF file that the game is in: its content, its games' titles and its result
  fileName: "game.sgf",
  isUnsaved: false,
  opened: 0, // counts the games that were started or opened. A variation belongs to the same one.
  rewinds: 0, // counts undos, changes of line and new games, which invalidate whatever was fetched for a move number
  unchanged: 0, // how many of the first positions the last of those left as they were
  at: null, // the move that is being looked at; null follows the game
  position: null, // the one on the board
  pending: null, // the action that was clicked, until the server accepts or refuses it
  retrying: 0, // how many requests have failed, and are being sent again
  overdue: 0, // how many have had no answer for a long time
  notice: "",
  hint: null, // see notice.js
  paused: false,
  released: null, // the version of the session at which a waiting machine was told to move
  isMachineAsked: false, // for its move
  thought: 0, // the seconds of this turn so far: see players.js
  review: null, // a session's key, its line's choices and actions, how many of those are done, and the mistakes found
  mode: "off", // the kind of analysis on show: "off", "network" or "steps"
  analyser: "auto", // the agent that analyses
  analysis: null, // { key, answer } or { key, error }: the server's last reply to a request for analysis
};

/** Identifies the analysis that should be on show, or is null if there should be none. */
export const analysisKey = () =>
  state.mode === "off" || state.position.legal.length === 0
    ? null
    : `${state.rewinds} ${state.position.at} ${state.mode} ${state.analyser}`;
export const currentAnalysis = () => (state.analysis?.key === analysisKey() ? state.analysis : null);

const listeners = [];

export const subscribe = (listener, { beforeFirstGame = false } = {}) => listeners.push({ listener, beforeFirstGame });

export function update(changes = {}) {
  Object.assign(state, changes);
  for (const { listener, beforeFirstGame } of listeners) if (state.session || beforeFirstGame) listener();
}

/**
 * Runs `work` once for each new value of `wanted()` other than null, one at a time, so that a page never floods the
 * server. `work` is given a function that says whether its answer is still wanted.
 */
export function whenChanged(wanted, work) {
  let done = null,
    busy = false;
  async function check() {
    const key = wanted();
    if (key !== done) done = null;
    if (busy || key === null || key === done) return;
    busy = true;
    await null; // Let every listener see this change before `work` makes the next.
    let abandoned = false;
    await work(() => !(abandoned ||= wanted() !== key));
    [done, busy] = [abandoned ? null : key, false];
    check();
  }
  subscribe(check);
}
