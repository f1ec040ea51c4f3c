// The one message that floats over the top of the page, where it moves nothing.

import { $, setText } from "./dom.js";
import { state, subscribe, update } from "./store.js";

const moment = () => `${state.session?.key} ${state.session?.version} ${state.at}`;

/** Unlike a notice, a hint is about the position on the board, and goes when that changes. */
export const hint = (text) => update({ hint: { text, moment: moment() } });

function draw() {
  if (state.hint?.moment !== moment()) state.hint = null;
  const trouble = state.retrying ? "The server does not answer. Your game is kept. Trying again…" : state.notice;
  const delay = state.overdue ? "The server is slow to answer. Your game is kept. Still waiting…" : "";
  setText($("notice"), trouble || (state.hint?.text ?? delay));
  $("notice").classList.toggle("trouble", Boolean(trouble));
}

const dismiss = () => (state.notice || state.hint) && update({ notice: "", hint: null });
document.addEventListener("click", ({ isTrusted }) => isTrusted && dismiss(), { capture: true });
subscribe(draw, { beforeFirstGame: true });
