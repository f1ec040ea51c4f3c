// Opening and saving SGF, choosing among a file's games, and asking before unsaved play is discarded.

import { post, send } from "./api.js";
import { $, enable, html, onPress, setText } from "./dom.js";
import { gamePath, isLive, lastMove, openAt, openNewGame, showError } from "./game.js";
import { state, subscribe, update } from "./store.js";
import { describeResult, isGo } from "./labels.js";

let listed = null;

async function save() {
  const { session } = state;
  const href = URL.createObjectURL(
    new Blob([await send("GET", gamePath("/game.sgf"))], { type: "application/x-go-sgf" }),
  );
  html("a", { href, download: state.fileName }).click();
  if (session.version === state.session.version) update({ isUnsaved: false });
}

/** Resolves to whether the game on the board may be replaced. */
export async function mayDiscard() {
  if (!state.isUnsaved || !(lastMove() || state.file) || !(isGo() || isLive())) return true;
  $("discard").returnValue = "";
  $("discard").showModal();
  await new Promise((resolve) => $("discard").addEventListener("close", resolve, { once: true }));
  if ($("discard").returnValue !== "save") return $("discard").returnValue === "discard";
  return save().then(() => true, showError);
}

async function open(file) {
  // Read at most one byte over the limit: that is enough for the server to refuse a file as too large.
  const content = await file.slice(0, state.options.largestFile + 1).arrayBuffer();
  const session = await post("games/sgf", new Blob([content]));
  if (await mayDiscard()) await openNewGame(session, { fileName: file.name });
}

async function chooseGame(index) {
  const { fileName, isUnsaved } = state;
  await openNewGame(await post(gamePath("/line"), { index }), { fileName, isUnsaved });
}

/** Whatever was judged at the old komi is forgotten. */
async function changeKomi(komi) {
  const session = await post(gamePath("/komi"), { komi });
  const { at, opened, paused, thought } = state;
  await openAt(session, at, { opened: opened + 1, review: null, isUnsaved: true, paused, thought });
}

function draw() {
  const { file, session } = state;
  enable("save", isGo());
  $("discard-save").hidden = !isGo();
  $("record").hidden = $("komi-row").hidden = !file;
  $("games").hidden = !file || file.titles.length < 2;
  if (!file) return;
  const whose = session.leavesMainLine === null ? "" : "Main line: ";
  const result = file.result ? describeResult(file.result) : file.resultText.replace(/^\?$/, "");
  setText($("record"), state.fileName + (result ? ` · ${whose}${result}` : ""));
  setText($("komi-label"), file.assumed.komi ? "The file gives no komi, so this is assumed:" : "Komi");
  if (listed !== file) {
    $("games").replaceChildren(...file.titles.map((title, index) => html("option", {}, `${index + 1}. ${title}`)));
    $("komi").value = session.game.komi;
  }
  listed = file;
  if ($("games").selectedIndex !== session.snapshot.index && !$("games").ariaBusy)
    $("games").selectedIndex = session.snapshot.index;
}

$("file").addEventListener("change", ({ target }) => {
  if (target.files.length) open(target.files[0]).catch(showError);
  target.value = ""; // Otherwise the same file could not be opened again.
});
$("games").addEventListener("change", async ({ target }) => {
  target.ariaBusy = "true";
  await chooseGame(target.selectedIndex).catch(showError);
  target.ariaBusy = null;
  update();
});
$("komi").addEventListener("change", async ({ target }) => {
  if (target.value) await changeKomi(+target.value).catch(showError);
  if (!target.value || state.notice) target.value = state.session.game.komi;
});
for (const button of $("discard").querySelectorAll("button"))
  button.addEventListener("click", () => $("discard").close(button.value));
onPress("open", () => $("file").click());
onPress("save", () => save().catch(showError));
subscribe(draw);
