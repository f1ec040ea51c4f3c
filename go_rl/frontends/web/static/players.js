// The two players' cards: names, captures and clocks.

import { $, html, setText, svg } from "./dom.js";
import { piece } from "./drawing.js";
import { machineToPlay, refresh } from "./game.js";
import { state, subscribe } from "./store.js";
import { count, isGo, sides } from "./words.js";

let clocks = [],
  flagged = null;

function draw() {
  const { table, position } = state;
  clocks = table.players.map(() => html("span", { class: "clock", role: "timer" }));
  const cards = table.players.map(({ name }, player) => {
    const toPlay = player === position.toPlay && (!table.result || state.at !== null);
    return html(
      "div",
      { class: toPlay ? "player to-play" : "player", role: "group", "aria-label": sides()[player] },
      svg("svg", { viewBox: "-.62 -.62 1.24 1.24", "aria-hidden": true }, piece(player)),
      html("b", { title: name }, name || sides()[player]),
      html(
        "span",
        { class: "note" },
        isGo() ? count(position.captures[player], "capture") : `plays ${sides()[player]}`,
      ),
      table.isRecord ? "" : clocks[player],
    );
  });
  $("players").replaceChildren(...cards);
  tick();
}

/** The clocks run on from the server's last reading. Whether a flag has fallen is for the server to say. */
function tick() {
  const { table, received, thinkingSince } = state;
  const since = table.isRunning ? received : machineToPlay() ? thinkingSince : null;
  table.players.forEach((each, player) => {
    const running = since !== null && player === table.position.toPlay;
    const used = each.used + (running ? (performance.now() - since) / 1000 : 0);
    const flagFell = table.result?.ending === "time" && table.result.winner !== player;
    const seconds = flagFell ? 0 : table.clock ? Math.max(0, Math.ceil(table.clock.seconds - used)) : Math.floor(used);
    setText(clocks[player], `${Math.floor(seconds / 60)}:${String(seconds % 60).padStart(2, "0")}`);
    clocks[player].classList.toggle("short", table.clock !== null && seconds < 10);
    if (table.clock && table.isRunning && running && seconds === 0 && flagged !== table) {
      flagged = table;
      refresh();
    }
  });
}

subscribe(draw);
setInterval(() => state.table && tick(), 250);
