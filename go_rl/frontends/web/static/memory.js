// What the browser remembers of each tab: its game, as the server can make it again, and how it was being viewed.
//
// Each load of the page has a slot of its own in localStorage, so tabs never overwrite each other. It takes over an
// earlier slot, and frees that only once the game in it has been opened.

import { $, html } from "./dom.js";
import { state, subscribe, update } from "./store.js";

const VIEW = ["at", "paused", "mode", "analyser", "review", "fileName", "isUnsaved", "thought"];
const MOST_KEPT = 10;
const NO_ROOM = "The browser has no room to remember this game. Save it before you close or reload the page.";

const slot = `game ${Date.now()} ${Math.random()}`;
const fileOf = (name) => `file of ${name}`;
const forget = (name) => [name, fileOf(name)].forEach((each) => localStorage.removeItem(each));

/** The other slots' games, the latest first. */
const others = () =>
  Object.keys(localStorage)
    .filter((name) => name.startsWith("game ") && name !== slot)
    .map((name) => ({ name, ...JSON.parse(localStorage.getItem(name)) }))
    .sort((one, other) => other.time - one.time);

// A reloaded or duplicated tab goes on with its own game, and a new one with the latest.
let earlier = others().find(({ name }) => name === sessionStorage.slot) ?? others().find(({ isEmpty }) => !isEmpty),
  storedFile,
  refusedFile, // for which there was no room
  hasWritten = false;

function current() {
  const { key, snapshot, game, players, actions } = state.session;
  const names = players.map(({ name }) => name).join(" against ");
  return {
    key,
    snapshot,
    view: Object.fromEntries(VIEW.map((name) => [name, state[name]])),
    title: `${state.file ? state.fileName : names}, ${game.size}×${game.size}, move ${actions.length}`,
    isEmpty: !actions.length && !state.file,
    time: Date.now(),
  };
}

/** `{ key, snapshot, view }`, or nothing if the browser keeps no game. */
export function remembered() {
  const game = state.session ? current() : earlier;
  const file = state.session ? state.file?.content : game && localStorage.getItem(fileOf(game.name));
  return game && { ...game, snapshot: { ...game.snapshot, file: file ?? "" } };
}

/** The earlier game is on the board, so it moves to this page's slot. */
export function takeOver() {
  forget(earlier.name);
  earlier = null;
  keep();
}

function write() {
  // A file is large, so it is not written after every move.
  if (storedFile !== state.file) localStorage.setItem(fileOf(slot), state.file?.content ?? "");
  storedFile = state.file;
  localStorage.setItem(slot, JSON.stringify(current()));
  if (!hasWritten) sessionStorage.slot = slot;
  hasWritten = true;
}

const isUnsaved = ({ isEmpty, view }) => !isEmpty && view.isUnsaved;

/** Until that game is opened, or another is played, a reload tries it again. */
const awaitsEarlier = () => earlier && (state.opened === 0 || (state.opened === 1 && !state.isUnsaved));

function keep({ mayMakeRoom = true } = {}) {
  if (!state.session || awaitsEarlier() || refusedFile === state.file) return;
  try {
    write();
  } catch {
    const spare = others().filter((game) => mayMakeRoom && !isUnsaved(game));
    for (const { name } of spare) forget(name);
    if (spare.length) return keep();
    refusedFile = state.file;
    update({ notice: NO_ROOM });
  }
}

export function listOthers() {
  const games = others().filter(isUnsaved);
  for (const { name } of [...games, ...others().filter((game) => !isUnsaved(game))].slice(MOST_KEPT)) forget(name);
  const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  const option = ({ name, title, time }) => html("option", { value: name }, `${title} (${when(time)})`);
  $("kept-games").replaceChildren(...games.slice(0, MOST_KEPT).map(option));
  $("kept").hidden = !games.length;
}

$("kept-open").addEventListener("click", () => {
  sessionStorage.slot = $("kept-games").value;
  location.reload();
});
subscribe(keep);
addEventListener("pagehide", () => keep());
document.addEventListener("visibilitychange", () => keep());
// Another tab has taken over this one's game, though this one is still open.
addEventListener("storage", ({ key, newValue }) => {
  if (key !== fileOf(slot) || newValue !== null) return;
  storedFile = undefined;
  keep({ mayMakeRoom: false });
});
