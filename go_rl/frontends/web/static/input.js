// What the arrow keys and a double click do anywhere on the page, and where the focus goes.

import { $ } from "./dom.js";
import { subscribe } from "./store.js";

let clicked = null; // the control that has the focus only because it was clicked

document.addEventListener("pointerdown", ({ target }) => (clicked = target.closest("label")?.control ?? target));

/** ← and → step through the search on show, or else the game. A control that was reached by Tab keeps them. */
function step(event) {
  const { key, target } = event;
  if (key === "Tab") clicked = null;
  if (!key?.startsWith("Arrow") || event.altKey || event.metaKey || target.closest("dialog")) return;
  if (target.id === "komi" || (target !== clicked && target.closest("#points, input, select"))) return;
  const [back, next] = $("steps").hidden ? ["to-previous", "to-next"] : ["step-back", "step-next"];
  const button = $({ ArrowLeft: back, ArrowRight: next }[key]);
  if (button || target.matches("input")) event.preventDefault();
  event.stopPropagation();
  button?.click();
}

/** A second click would pass for the other player too, or press whatever has taken the first one's place. */
function ignoreSecondClick(event) {
  const repeats = event.pointerType === "touch" ? "#points, .repeats" : ".repeats";
  if (event.detail < 2 || event.target.closest(`${repeats}, #steps, label`)) return;
  event.preventDefault();
  event.stopImmediatePropagation();
}

let focused = null,
  focusedCard = null;
const isShown = (element) => element.getClientRects().length > 0;

/** When a control goes, as Pass does at the count, the focus moves to the game's first button, or else to its card. */
function keepFocus() {
  if (!focused || isShown(focused) || ![focused, document.body].includes(document.activeElement)) return;
  const buttons = focusedCard === $("controls") ? focusedCard.querySelectorAll("button") : [];
  const next = [...buttons, focusedCard, $("controls")].find((each) => each && isShown(each));
  if (next.matches(".card")) next.tabIndex = -1;
  next.focus({ preventScroll: true });
}

/** A held key would go on to press the button that gets the focus next. */
function ignoreHeldKey(event) {
  if (event.repeat && event.key === "Enter" && event.target.closest("button:not(.repeats, .repeats *, #steps *)"))
    event.preventDefault();
}

subscribe(() => queueMicrotask(keepFocus)); // It runs once every part has been redrawn.
document.addEventListener("focusin", ({ target }) => ([focused, focusedCard] = [target, target.closest(".card")]));
document.addEventListener("close", keepFocus, { capture: true });
window.addEventListener("keydown", ignoreHeldKey);
window.addEventListener("keydown", step, { capture: true });
window.addEventListener("click", ignoreSecondClick, { capture: true });
