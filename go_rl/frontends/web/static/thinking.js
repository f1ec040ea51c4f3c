// Choosing whose thinking to show, and fetching it for the position on the board.

import { analysisScene, drawAnalysis } from "./analysis.js";
import { post } from "./api.js";
import { $, html, setText } from "./dom.js";
import { gamePath } from "./game.js";
import { drawSteps, stepsScene } from "./steps.js";
import { keepUp, state, subject, subscribe, thought, update } from "./store.js";
import { agentLabel } from "./words.js";

const MODES = {
  network: { panel: "analysis", draw: drawAnalysis, scene: analysisScene },
  steps: { panel: "steps", draw: drawSteps, scene: stepsScene },
};

/** The scene with the thinking drawn in. */
export function thinkingScene(scene) {
  return thought()?.answer && state.pending === null ? MODES[state.mode].scene(thought().answer, scene) : scene;
}

function chooseMode(mode) {
  const agents = state.offer.agents.filter((agent) => agent.shows === mode);
  const options = agents.map((agent) => html("option", { value: agent.name }, agentLabel(agent)));
  $("thinker").replaceChildren(html("option", { value: "auto" }, "Automatic"), ...options);
  update({ mode, thinker: "auto" });
}

function draw() {
  const { answer, error } = thought() ?? {},
    mode = MODES[state.mode];
  const note = !mode ? "" : subject() === null ? "The game is over. Step back to study it." : (error ?? "");
  $("thinker-row").hidden = !mode;
  // A panel keeps its place while the next answer is on its way, so that nothing jumps.
  for (const each of Object.values(MODES)) $(each.panel).hidden = each !== mode || Boolean(note);
  setText($("thinking-note"), note);
  $("thinking-note").hidden = !note;
  if (answer && state.thinker === "auto") setText($("thinker").options[0], `Automatic (${answer.agent})`);
  mode?.draw(answer);
}

keepUp(subject, async (stillWanted) => {
  if (!stillWanted()) return;
  const asked = post(gamePath(`/${MODES[state.mode].panel}`), { agent: state.thinker, at: state.position.at });
  const outcome = await asked.then(
    (answer) => ({ answer }),
    (error) => ({ error: error.message }),
  );
  if (stillWanted()) update({ thought: { subject: subject(), ...outcome } });
});
$("modes").addEventListener("change", ({ target }) => chooseMode(target.value));
$("thinker").addEventListener("change", ({ target }) => update({ thinker: target.value }));
subscribe(draw);
