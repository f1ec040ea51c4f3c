// The board: a picture, under a grid of cells for the mouse, fingers, keys and screen readers.

import { $, html, setText, svg } from "./dom.js";
import { at, disc, emptyBoard, legible, margin, ownership, piece, square } from "./drawing.js";
import { isCounting, isLive, mayPlay, mayTry, play } from "./game.js";
import { hint } from "./notice.js";
import { mistakeInView, reviewScene } from "./review.js";
import { state, subscribe } from "./store.js";
import { thinkingScene } from "./thinking.js";
import { recordMarks, tryMove } from "./variations.js";
import { isGo, sides, vertex } from "./labels.js";

const FINGER = 26; // pixels; on smaller cells the first tap previews a move, and the second plays it
const ARROWS = { ArrowUp: [1, 0], ArrowDown: [-1, 0], ArrowLeft: [0, -1], ArrowRight: [0, 1] };

let drawnFor = null,
  drawnStones = [],
  cells = [],
  aimed = null,
  byFinger = false,
  isVariation = false;

function build() {
  const { size } = state.session.game,
    edge = margin(size),
    whole = size + 2 * edge;
  $("board").firstElementChild.setAttribute("viewBox", `${-0.5 - edge} ${-0.5 - edge} ${whole} ${whole}`);
  $("lines").replaceChildren(...emptyBoard());
  cells = Array.from({ length: size * size }, (_, action) =>
    html("div", { role: "gridcell", "data-action": action, tabindex: -1 }),
  );
  const rows = Array.from({ length: size }, (_, row) =>
    html("div", { role: "row" }, ...cells.slice(row * size, (row + 1) * size)),
  );
  $("points").replaceChildren(...rows.reverse());
  $("points").style.inset = `${(100 * edge) / whole}%`;
  cells[Math.floor(size / 2) * (size + 1)].tabIndex = 0;
  $("stones").replaceChildren(...cells.map((_, action) => at(action)));
  [drawnStones, aimed] = [[], null];
}

/** The stones to draw, with the shapes under them and the marks upon them. */
function gameScene() {
  const { position } = state,
    pending = state.retrying ? null : state.pending, // A move that has not reached the server is only a ghost.
    stones = [...position.stones];
  const last = pending === null ? position.last : { action: pending };
  if (pending !== null && pending < stones.length) stones[pending] = 1 - 2 * position.toPlay;
  const marks = position.area ? ownership(position.area, stones) : [];
  marks.push(...(position.count?.open ?? []).map((action) => at(action, disc(0.24, { class: "open" }))));
  const under = position.winning.map((action) => at(action, square(0.88, { class: "tint winning" })));
  if (last && !isGo() && !under.length) under.push(at(last.action, square(0.88, { class: "tint" })));
  if (last && isGo() && stones[last.action] && !position.marks.some(([action]) => action === last.action))
    marks.push(at(last.action, disc(0.48, { class: `last by-${+(stones[last.action] < 0)}` })));
  if (pending === null) marks.push(...recordMarks(position));
  return { stones, under, marks };
}

/** Once a game is over, the move that its review prefers can be tried as in a record. */
const betterMove = () => (isLive() || state.session.isCounting ? undefined : mistakeInView()?.better[0]);

function draw() {
  const { kind, size } = state.session.game;
  if (drawnFor !== `${kind} ${size}`) build();
  drawnFor = `${kind} ${size}`;
  const scene = thinkingScene(reviewScene(gameScene()));
  isVariation = Boolean(scene.isVariation);
  $("tints").replaceChildren(...scene.under);
  $("marks").replaceChildren(...legible(scene.marks));
  setText($("caption"), scene.caption ?? "");
  const playable = new Set((mayPlay() || mayTry()) && !isVariation ? state.position.legal : []);
  if (!isVariation) playable.add(betterMove());
  const dead = new Set(state.position.count?.dead);
  scene.stones.forEach((stone, action) => {
    $("stones").children[action].classList.toggle("dead", dead.has(action));
    cells[action].classList.toggle("markable", isCounting() && stone !== 0);
    const name = stone ? sides()[+(stone < 0)] : "empty";
    cells[action].setAttribute("aria-label", `${vertex(action)}, ${name}${dead.has(action) ? ", dead" : ""}`);
    cells[action].classList.toggle("playable", playable.has(action));
    if (stone === drawnStones[action]) return; // Drawing a full board afresh would delay the clicked stone.
    $("stones").children[action].replaceChildren(stone ? piece(+(stone < 0)) : "");
  });
  drawnStones = scene.stones;
  aim(aimed);
}

function aim(action) {
  aimed = action;
  const isPlayable = cells[action]?.classList.contains("playable");
  const ghost = isPlayable ? action : state.retrying ? state.pending : null,
    { size } = state.session.game;
  const [left, up] = [ghost % size, size - 1 - Math.floor(ghost / size)];
  // A finger hides the stone, but not these lines.
  const lines = byFinger ? svg("path", { class: "sight", d: `M${-left} 0h${size - 1}M0 ${-up}v${size - 1}` }) : "";
  $("ghost").replaceChildren(ghost === null ? "" : at(ghost, lines, piece(state.position.toPlay)));
}

function choose(action) {
  if (isVariation) return hint("The board shows the machine’s thinking. To play, turn that off.");
  aim(null);
  return mayTry() || action === betterMove() ? tryMove(action) : play(action);
}

function listen(type, handler) {
  $("points").addEventListener(
    type,
    (event) => event.target.dataset.action && handler(+event.target.dataset.action, event),
  );
}

listen("pointerover", (action, event) => event.pointerType === "mouse" && aim(action));
listen("pointerout", (_, event) => event.pointerType === "mouse" && aim(null));
listen("pointerdown", (_, event) => (byFinger = event.pointerType === "touch"));
listen("click", (action, { target }) => {
  const unsure = byFinger && target.offsetWidth < FINGER && aimed !== action && target.classList.contains("playable");
  if (!unsure) return choose(action);
  aim(action);
  hint(`Tap ${vertex(action)} again to play there.`);
});
// The whole board is one stop for the Tab key.
listen("focusin", (action) => cells.forEach((cell, index) => (cell.tabIndex = index === action ? 0 : -1)));
listen("keydown", (action, event) => {
  const { size } = state.session.game,
    within = (index) => Math.min(Math.max(index, 0), size - 1);
  if (event.key in ARROWS) {
    const [up, right] = ARROWS[event.key];
    cells[within(Math.floor(action / size) + up) * size + within((action % size) + right)].focus();
  } else if (event.key === "Enter" || event.key === " ") choose(action);
  else return;
  event.preventDefault();
});
subscribe(draw);
