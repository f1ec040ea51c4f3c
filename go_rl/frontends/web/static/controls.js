// The status line, and the buttons under it.

import { $, enable, html, onPress, setText } from "./dom.js";
import {
  awaitsRelease,
  changeCount,
  isCounting,
  isHeld,
  isLive,
  isStudy,
  machineToPlay,
  mayPlay,
  onlyMachines,
  play,
  resign,
  takeBackPasses,
  togglePause,
  undo,
} from "./game.js";
import { state, subscribe, update } from "./store.js";
import { count, describeResult, isGo, passAction, sides, vertex } from "./labels.js";

const AFTER_PASS_MS = 400; // Not every browser reports a double tap or a held key as one, so Pass and Accept wait.

let hasJustPassed = false;

function describeRules({ size, komi, rules, shape, line, diagonals }) {
  const handicap = state.session.handicap ? `handicap ${state.session.handicap}, ` : "";
  const assumed = (what) => (state.file?.assumed[what] ? " (assumed)" : "");
  if (isGo()) {
    const { title } = state.options.rules[rules];
    return `${size}×${size} Go, ${handicap}komi ${komi}${assumed("komi")}, ${title} rules${assumed("rules")}`;
  }
  return `${size}×${size} tic-tac-toe, ${shape === "line" ? `${line} in a row` : shape}${diagonals ? "" : ", no diagonals"}`;
}

function headline() {
  const { session, position } = state,
    side = sides()[position.toPlay];
  if (isCounting()) return `Counting: ${describeResult(session.result).replace(/wins (.*) points?/, "leads $1")}`;
  if (state.at === null && session.result) return describeResult(session.result);
  if (state.at === null && session.isRecord && position.at)
    return session.choices ? "The variation ends here" : "The record ends here";
  if (state.at === null && machineToPlay()) return isHeld() ? `${side} is waiting` : `${side} is thinking…`;
  return `${side} to play`;
}

const countsAsItStands = () => !state.options.rules[state.session.game.rules].removes_dead_stones;

function explainKomi() {
  const { komi } = state.session.game;
  return komi ? `Komi is the ${count(komi, "point")} added to White’s score.` : "";
}

function explainCount({ sums, dead, open }) {
  const border = `A border is open near ${vertex(open[0])}, so the red dots count for nobody.`;
  const legend = [
    countsAsItStands() ? "Stones count as they stand." : dead.length ? "Faded stones are dead, and come off." : "",
    "A square is a point for its colour.",
    explainKomi(),
  ];
  return [
    open.length ? `${border}${isCounting() ? " Play on to close it." : ""}` : "",
    ...sums,
    legend.join(" ").trim(),
    isCounting() ? "Choose a stone to mark its group dead or alive." : "",
  ];
}

function whoLost({ winner, ending }) {
  const { players } = state.session,
    { name, agent } = players[1 - winner],
    side = sides()[1 - winner];
  const who = agent ? "the machine" : players[winner].agent ? "you" : name === "Human" ? "" : name;
  return `${side}${who ? ` (${who})` : ""} ${ending === "time" ? "ran out of time" : "resigned"}.`;
}

function detail() {
  const { count: marked, last } = state.position,
    { result } = state.session;
  if (marked) return explainCount(marked).filter(Boolean).join("\n");
  if (state.at === null && ["resignation", "time"].includes(result?.ending)) return whoLost(result);
  if (!last && state.session.isRecord) return "Choose a point to try a move.";
  if (!last) return mayPlay() ? `Choose a point on the board. ${explainKomi()}` : "";
  if (last.action !== passAction()) return `${sides()[last.player]} played ${vertex(last.action)}.`;
  const advice = countsAsItStands()
    ? " Capture any dead stones before you pass."
    : " Pass too, and the game is counted.";
  return `${sides()[last.player]} passed.${mayPlay() ? advice : ""}`;
}

function draw() {
  const { session } = state,
    reading = session.isRecord || state.at !== null;
  const [first, second] = [headline(), detail()];
  if ($("status").textContent !== `${first} ${second}`) {
    $("status").replaceChildren(html("b", {}, first), " ", html("span", {}, second));
  }
  setText($("rules"), describeRules(session.game));
  $("accept").hidden = $("play-on").hidden = !isCounting();
  $("pass").hidden = reading || isCounting() || onlyMachines() || !isGo();
  $("resign").hidden = reading || isCounting() || onlyMachines();
  $("undo").hidden = reading || isCounting();
  $("branch").hidden = !reading && !(isStudy() && isLive());
  $("pause").hidden = !(isLive() && (onlyMachines() || (machineToPlay() && isHeld())));
  setText($("pause"), awaitsRelease() ? "Let it move" : isHeld() ? "Resume" : "Pause");
  enable("pass", mayPlay() && !hasJustPassed);
  enable("accept", !hasJustPassed);
  enable("undo", session.canUndo);
  enable("resign", session.canResign);
  enable("branch", state.position.legal.length > 0);
}

function pass() {
  hasJustPassed = true;
  setTimeout(() => ((hasJustPassed = false), update()), AFTER_PASS_MS);
  play(passAction());
}

onPress("pass", pass);
onPress("accept", () => changeCount("/accept"));
onPress("play-on", takeBackPasses);
onPress("undo", undo);
onPress("resign", resign);
onPress("pause", togglePause);
subscribe(draw);
