// The two players' cards: names, captures and clocks.

import { $, html, setText, svg } from "./dom.js";
import { piece } from "./drawing.js";
import { isLive, isStudy, machineToPlay, runOutOfTime } from "./game.js";
import { state, subscribe } from "./store.js";
import { agentLabel, count, isGo, sides } from "./labels.js";

const LONGEST_TICK = 2; // seconds; in a longer gap the device was asleep

let clocks = [],
  lastTick = performance.now(),
  wasRunning = false,
  reportedLate = null; // the session in which a person's time ran out

function draw() {
  const { session, position } = state;
  clocks = session.players.map(() => html("span", { class: "clock", role: "timer" }));
  const cards = session.players.map(({ name, agent }, player) => {
    const offered = state.options.agents.find((each) => each.name === agent);
    const toPlay = player === position.toPlay && (!session.result || state.at !== null);
    return html(
      "div",
      { class: toPlay ? "player to-play" : "player", role: "group", "aria-label": sides()[player] },
      svg("svg", { viewBox: "-.62 -.62 1.24 1.24", "aria-hidden": true }, piece(player)),
      html(
        "b",
        { title: offered ? agentLabel(offered) : name },
        offered?.level ? offered.title : name || sides()[player],
      ),
      html(
        "span",
        { class: "note" },
        isGo() ? count(position.captures[player], "capture") : `plays ${sides()[player]}`,
      ),
      isStudy() ? "" : clocks[player],
    );
  });
  $("players").replaceChildren(...cards);
  tick();
}

/** Nobody is charged for time in which the page is out of sight, or waits for the network. */
function isRunning() {
  if (!isLive() || document.hidden || state.retrying || state.overdue || state.pending !== null) return false;
  return machineToPlay() ? state.isMachineAsked : state.session.isTimed;
}

/** The page times a person's turn, and sends that with the move. The server times a machine's search. */
function tick() {
  const { session } = state,
    now = performance.now();
  if (wasRunning && isRunning()) state.thought += Math.min((now - lastTick) / 1000, LONGEST_TICK);
  [lastTick, wasRunning] = [now, isRunning()];
  session.players.forEach(({ used }, player) => {
    const thought = player === session.position.toPlay ? state.thought : 0;
    const left = session.clock ? session.clock.seconds - used - thought : Infinity;
    const timedOut = session.result?.ending === "time" && session.result.winner !== player;
    const seconds = timedOut ? 0 : session.clock ? Math.max(0, Math.ceil(left)) : Math.floor(used + thought);
    setText(clocks[player], `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`);
    clocks[player].classList.toggle("short", session.clock !== null && seconds < 10);
    if (left < 0 && wasRunning && !machineToPlay() && reportedLate !== session) {
      reportedLate = session;
      runOutOfTime();
    }
  });
}

subscribe(draw);
setInterval(() => state.session && tick(), 250);
