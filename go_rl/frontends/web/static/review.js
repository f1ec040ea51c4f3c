// The list of a game's costliest moves, which `go-rl review` also gives.

import { post } from "./api.js";
import { $, enable, html, onPress, row, setText, svg } from "./dom.js";
import { at, disc, label, piece, radius } from "./drawing.js";
import { gamePath, goTo, lastMove, openLine, showError } from "./game.js";
import { state, subscribe, update, whenChanged } from "./store.js";
import { count, isGo, sides, vertex } from "./labels.js";

let drawn = null;

/** How many moves the line on the board shares with the one that was reviewed. */
function shared() {
  const { actions } = state.review,
    first = actions.findIndex((action, index) => action !== state.session.actions[index]);
  return first < 0 ? actions.length : first;
}

const isRunning = () => state.review?.done < state.review?.actions.length && shared() === state.review.actions.length;

/** As in agents/review.py. The page has to choose, since its review grows and may be undone. */
function costliest() {
  const { mostListed, mostAlike } = state.options;
  const ranked = [...state.review.mistakes].sort((one, other) => other.pointsLost - one.pointsLost);
  const isKept = (mistake) => {
    const alike = ranked.filter(({ better }) => better[0] === mistake.better[0]);
    return alike.length <= mostAlike || alike[0] === mistake;
  };
  return ranked.filter(isKept).slice(0, mostListed);
}

/** The listed move that was played in the position on the board. */
export function mistakeInView() {
  const { at } = state.position;
  return state.review && at <= shared() ? costliest().find(({ move }) => move === at + 1) : undefined;
}

/** The better line lies over the position, which stays playable. A point shows only the first move on it. */
export function reviewScene(scene) {
  const mistake = mistakeInView();
  if (!mistake || state.pending !== null) return scene;
  const { player, played, better, pointsLost } = mistake;
  const line = better.flatMap((action, index) => {
    if (scene.stones[action] || better.indexOf(action) < index) return [];
    const mover = (player + index) % 2;
    const stone = svg("g", { class: "foreseen" }, piece(mover));
    return at(action, stone, index ? "" : disc(1, { class: "better" }), label(index + 1, 0.44, `number by-${mover}`));
  });
  const wrong = at(played, disc(0.72, { class: "mistake" }), label("?", radius(), "figure"));
  const caption = `${vertex(played)} loses ${pointsLost.toFixed(1)} points. Better: ${vertex(better[0])}`;
  return { ...scene, marks: [...scene.marks, wrong, ...line], caption };
}

function mistakeRow({ move, player, played, better, pointsLost }) {
  const button = html("button", { "aria-label": `Show the position before move ${move}` }, move);
  const cells = [button, `${sides()[player]} ${vertex(played)}`, pointsLost.toFixed(1), better.map(vertex).join(" ")];
  const element = row({ "data-move": move }, ...cells);
  element.addEventListener("click", () => {
    $("board").scrollIntoView({ block: "nearest" });
    return move <= shared() ? goTo(move - 1) : openLine(state.review.choices, move - 1, 0);
  });
  return element;
}

/** In the session that was reviewed, an undo takes moves out of the review too. */
function followUndo() {
  const { review, session } = state,
    left = shared();
  Object.assign(review, {
    choices: session.choices,
    actions: review.actions.slice(0, left),
    done: Math.min(review.done, left),
    mistakes: review.mistakes.filter(({ move }) => move <= left),
  });
}

function summary({ done, actions }, listed) {
  if (done < actions.length) return `${done} of ${count(actions.length, "move")} reviewed${isRunning() ? "…" : "."}`;
  return listed ? `The costliest of ${count(done, "move")}:` : `No costly move among ${count(done, "move")}.`;
}

function draw() {
  const { review, session } = state;
  if (review?.key === session.key) followUndo();
  const listed = review ? costliest() : [];
  $("review").hidden = !isGo();
  $("mistakes").hidden = !listed.length;
  $("review-note").hidden = !review;
  setText($("review-note"), review ? summary(review, listed.length) : "");
  setText($("review-start"), isRunning() ? "Stop" : "Find mistakes");
  enable("review-start", lastMove() > (review ? Math.min(shared(), review.done) : 0));
  const [body] = $("mistakes").tBodies;
  if (drawn !== JSON.stringify(listed)) body.replaceChildren(...listed.map(mistakeRow));
  drawn = JSON.stringify(listed);
  for (const each of body.rows) each.classList.toggle("chosen", +each.dataset.move === mistakeInView()?.move);
}

/** Moves that were already reviewed are not searched again. */
function startOrStop() {
  const { review, session } = state,
    done = review ? Math.min(shared(), review.done) : 0;
  const actions = isRunning() ? review.actions.slice(0, done) : session.actions;
  const mistakes = review?.mistakes.filter(({ move }) => move <= done) ?? [];
  update({ review: { key: session.key, choices: session.choices, actions, done, mistakes } });
}

subscribe(draw);
onPress("review-start", startOrStop);
whenChanged(
  () => (isRunning() ? `${state.rewinds} ${state.review.done}` : null),
  async (stillWanted) => {
    if (!stillWanted()) return;
    try {
      const { reviewed } = await post(gamePath("/review"), { at: state.review.done });
      if (!stillWanted()) return;
      const { actions, done, mistakes } = state.review,
        added = reviewed.slice(0, actions.length - done);
      update({
        review: { ...state.review, done: done + added.length, mistakes: [...mistakes, ...added.filter(Boolean)] },
      });
    } catch (error) {
      if (!stillWanted()) return;
      startOrStop();
      showError(error);
    }
  },
);
