// A network's view of the position: its candidates, their expected lines, and each point's expected owner.

import { $, html, row, setText } from "./dom.js";
import { at, disc, label, lineScene, ownership, radius } from "./drawing.js";
import { state, update } from "./store.js";
import { count, isGo, passAction, percent, sides, vertex } from "./labels.js";

const ROWS = 4,
  CIRCLES = 8;
let drawn = null,
  chosen = 0; // the candidate whose line is shown

const layer = () => $("layers").querySelector(":checked").value;

function winRateMarks({ candidates }) {
  const most = Math.max(...candidates.map((each) => each.visits));
  return candidates
    .filter((each) => each.winRate !== null)
    .slice(0, CIRCLES)
    .map(({ action, winRate, visits }, rank) =>
      at(
        action,
        disc(1, { class: rank ? "candidate" : "candidate best", opacity: 0.7 + 0.3 * Math.sqrt(visits / most) }),
        label(percent(winRate), 0.6 * radius(), "figure", 0, -0.2 * radius()),
        label(visits, 0.46 * radius(), "figure minor", 0, 0.4 * radius()),
      ),
    );
}

const priorMarks = ({ candidates }) =>
  candidates
    .filter(({ prior }) => prior >= 0.005)
    .map(({ action, prior }) =>
      at(
        action,
        disc(0.66 + 0.34 * Math.sqrt(prior), { class: "candidate prior" }),
        label(percent(prior), 0.54 * radius(), "figure"),
      ),
    );

export function analysisScene(analysis, scene) {
  if (analysis !== drawn) chosen = 0;
  // Without a search or a value head there are no win rates for single moves, and the priors are all that there is.
  const hasWinRates = analysis.visits && analysis.winRate !== null;
  const moves = layer() === "priors" || !hasWinRates ? priorMarks(analysis) : winRateMarks(analysis);
  const caption = analysis.move === passAction() ? "The best move is to pass" : scene.caption;
  const shown =
    layer() === "line"
      ? lineScene(analysis.candidates[chosen])
      : { ...scene, caption, marks: [...scene.marks, ...moves] };
  return $("ownership").checked && analysis.ownership
    ? { ...shown, marks: [...ownership(analysis.ownership, shown.stones), ...shown.marks] }
    : shown;
}

function candidateRow({ action, winRate, visits, prior, line }, rank) {
  const button = html("button", { "aria-label": `Show the line after ${vertex(action)}` }, vertex(action));
  button.addEventListener("click", () => {
    chosen = rank;
    $("layers").querySelector("[value=line]").checked = true;
    update();
  });
  return row({}, button, winRate === null ? "–" : percent(winRate), visits, percent(prior), line.map(vertex).join(" "));
}

export function drawAnalysis(analysis) {
  if (analysis !== drawn) {
    const rows = Array.from({ length: ROWS }, (_, rank) =>
      analysis?.candidates[rank] ? candidateRow(analysis.candidates[rank], rank) : row({}, "", "", "", "", ""),
    );
    $("candidates").replaceChildren(...rows);
    [drawn, chosen] = [analysis, 0];
  }
  [...$("candidates").rows].forEach((each, rank) =>
    each.classList.toggle("chosen", layer() === "line" && rank === chosen),
  );
  if (!analysis) return setText($("outlook"), "Thinking…");
  const { winRate, lead, visits } = analysis;
  const { toPlay } = state.position;
  const chance = percent(winRate).replace("<", "under ").replace(">", "over ");
  const outlook =
    winRate === null ? "This network gives no win rate" : `${sides()[toPlay]}’s chance of winning is ${chance}`;
  const leader = sides()[lead < 0 ? 1 - toPlay : toPlay];
  const points = isGo() && lead !== null ? `${leader} leads by ${Math.abs(lead).toFixed(1)} points` : "";
  setText($("outlook"), `${outlook}\n${points} (${count(visits, "visit")})`);
}

$("analysis").addEventListener("change", () => update());
