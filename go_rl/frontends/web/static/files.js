// Opening and saving SGF.

import { post, send } from "./api.js";
import { $, enable, html, onPress } from "./dom.js";
import { complain, enter, gamePath } from "./game.js";
import { state, subscribe } from "./store.js";
import { isGo } from "./words.js";

async function save() {
  const href = URL.createObjectURL(await (await send("GET", gamePath("/game.sgf"))).blob());
  html("a", { href, download: "game.sgf" }).click();
}

$("file").addEventListener("change", async ({ target }) => {
  // One byte too many is enough for the server to say that the file is too large.
  if (target.files.length)
    await post("games/sgf", target.files[0].slice(0, state.offer.largestFile + 1)).then(enter, complain);
  target.value = ""; // or the same file could not be opened again
});
onPress("open", () => $("file").click());
onPress("save", () => save().catch(complain));
subscribe(() => enable("save", isGo()));
