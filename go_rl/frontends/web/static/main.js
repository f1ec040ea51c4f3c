// Starts the page. Each of these parts attaches itself to its elements and to the store.

import "./board.js";
import "./controls.js";
import "./files.js";
import "./input.js";
import "./notice.js";
import "./players.js";
import "./setup.js";
import "./timeline.js";
import { get, post } from "./api.js";
import { openAt, openNewGame, showError } from "./game.js";
import { listOthers, remembered, takeOver } from "./memory.js";
import { update } from "./store.js";

/** A reloaded tab cannot be told from a duplicated one, so both take a copy of the game and never share it. */
async function resume({ key, view }) {
  const session = await post(`games/${key}/copy`);
  const isOffered = options.agents.some(({ name }) => name === view.analyser);
  if (view.review?.key === key) view.review.key = session.key;
  await openAt(session, view.at, { ...view, analyser: isOffered ? view.analyser : "auto" });
  takeOver();
}

const options = await get("offer"),
  game = remembered();
const start = async (notice) => openNewGame(await post("games/first"), { notice });
update({ options });
const stillKept = (error) => `Your game could not be opened. It is still kept: reload to try again. ${error.message}`;
await (game ? resume(game).catch((error) => start(stillKept(error))) : start("")).catch(showError);
listOthers();
