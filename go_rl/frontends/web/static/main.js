// Starts the page. Each of these parts attaches itself to its elements and to the store.

import "./board.js";
import "./controls.js";
import "./files.js";
import "./players.js";
import "./setup.js";
import "./timeline.js";
import { get } from "./api.js";
import { $ } from "./dom.js";
import { enter, firstTable } from "./game.js";
import { update } from "./store.js";

try {
  update({ offer: await get("offer") });
  enter(await firstTable());
} catch (error) {
  $("notice").textContent = error.message;
}
