// The form for a new game, or for playing on from the position on the board.

import { post } from "./api.js";
import { $, enable, html, onPress, setText } from "./dom.js";
import { mayDiscard } from "./files.js";
import { isStudy, openNewGame, playOn } from "./game.js";
import { state } from "./store.js";
import { agentLabel, sides } from "./labels.js";

const HANDICAP_KOMI = 0.5;

const form = $("setup").querySelector("form"),
  fields = form.elements;
let continuing = false,
  attempt = null,
  evenKomi = fields.komi.value, // that of the last game without a handicap
  isKomiTyped = false; // since the form was opened

/** The first time, the form describes the game on the board. Later it keeps what was last chosen. */
function fill() {
  const { game, snapshot, players, clock } = state.session,
    [usual] = state.options.agents;
  const agents = isStudy() ? [null, usual.name] : players.map(({ agent }) => agent);
  [fields.first, fields.second].forEach((menu, player) => {
    menu.append(...playerOptions());
    // A level plays any game, but another agent may not.
    menu.value = agents[player] === usual.name && !usual.level ? "auto" : (agents[player] ?? "human");
    if (!menu.value) menu.value = "auto";
  });
  for (const option of fields.clock.options) option.selected = option.value === `${clock?.seconds}+${clock?.increment}`;
  fields.rules.append(...Object.entries(state.options.rules).map(rulesOption));
  fields.rules.value = "chinese";
  fields.kind.value = game.kind;
  fields[`${game.kind}Size`].value = game.size;
  if (game.kind !== "go") {
    fields.line.value = game.line;
    fields.shape.value = game.shape === "line" ? `diagonals=${game.diagonals}` : `shape=${game.shape}`;
  } else if (!state.file) {
    [fields.komi.value, fields.rules.value, fields.handicap.value] = [game.komi, game.rules, snapshot.handicap];
    if (!snapshot.handicap) evenKomi = game.komi;
  }
}

const rulesOption = ([value, { title, removes_dead_stones }]) =>
  html("option", { value }, removes_dead_stones ? title : `${title} (dead stones must be captured)`);

function playerOptions() {
  const { agents } = state.options,
    option = (agent) => html("option", { value: agent.name }, agentLabel(agent));
  const levels = agents.filter(({ level }) => level).sort((one, other) => one.level - other.level);
  const automatic = html("option", { value: "auto" }, "Machine (chosen to suit the game)");
  return [
    html("option", { value: "human" }, "Human"),
    ...(levels.length ? [html("optgroup", { label: "Levels" }, ...levels.map(option))] : []),
    html("optgroup", { label: "Other machines" }, automatic, ...agents.filter(({ level }) => !level).map(option)),
  ];
}

function draw() {
  const kind = continuing ? state.session.game.kind : fields.kind.value;
  for (const each of ["go", "tictactoe"]) fields[each].hidden = fields[each].disabled = each !== kind;
  fields.line.disabled = fields.shape.value === "shape=diamond";
  $("setup-rules").hidden = $("setup-rules").disabled = continuing;
  setText($("first-side"), sides(kind)[0]);
  setText($("second-side"), sides(kind)[1]);
  const chosen = state.options.agents.filter(({ name }) => [fields.first.value, fields.second.value].includes(name));
  setText($("setup-note"), chosen.find(({ note }) => note)?.note ?? "");
  setText($("setup-title"), continuing ? `Play on from move ${state.position.at}` : "New game");
  setText($("setup-start"), attempt ? "Starting…" : "Start");
  enable("setup-start", !attempt);
}

function suggestKomi() {
  if (!isKomiTyped) fields.komi.value = +fields.handicap.value ? HANDICAP_KOMI : evenKomi;
}

async function open(fromHere) {
  if (!state.session || !(fromHere || (await mayDiscard()))) return;
  if (!fields.first.length) fill();
  // Whoever plays on in a record wants to make its next move.
  const [mover, other] = state.position.toPlay ? [fields.second, fields.first] : [fields.first, fields.second];
  if (fromHere && isStudy() && other.value === "human") [mover.value, other.value] = [other.value, mover.value];
  [continuing, attempt, isKomiTyped] = [fromHere, null, false];
  suggestKomi();
  setText($("setup-notice"), "");
  draw();
  $("setup").showModal();
}

/** The game is opened only if `isWanted()` once the server has made it. */
async function start(isWanted) {
  const { kind, goSize, komi, handicap, rules, tictactoeSize, shape, line, first, second, clock } = Object.fromEntries(
    new FormData(form),
  );
  const [seconds, increment] = clock.split("+"),
    players = { first, second, seconds, increment };
  if (continuing) return playOn(players, isWanted);
  const suicide = state.options.rules[rules]?.suicide;
  const game =
    kind === "go"
      ? { game: `go:size=${+goSize},komi=${+komi},rules=${rules},suicide=${suicide}`, handicap: +handicap }
      : { game: `tictactoe:size=${+tictactoeSize},line=${+(line ?? 3)},${shape}` };
  const session = await post("games", { ...players, ...game });
  if (kind === "go" && !+handicap) evenKomi = komi;
  if (isWanted()) await openNewGame(session);
}

form.addEventListener("submit", async (event) => {
  event.preventDefault();
  if (attempt) return;
  const isWanted = () => attempt === mine && $("setup").open,
    mine = (attempt = start(isWanted));
  draw();
  const outcome = await mine.catch((error) => error);
  if (!isWanted()) return;
  attempt = null;
  draw();
  if (outcome instanceof Error) return setText($("setup-notice"), outcome.message);
  $("setup").close();
});
fields.komi.addEventListener("input", () => (isKomiTyped = true));
fields.handicap.addEventListener("input", suggestKomi);
form.addEventListener("input", () => setText($("setup-notice"), ""));
form.addEventListener("change", draw);
onPress("new", () => open(false));
onPress("branch", () => open(true));
onPress("setup-cancel", () => $("setup").close());
