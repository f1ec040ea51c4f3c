// Requests to the server. One that fails is sent again, so every request must be safe to repeat.
// A refusal becomes an Error with a sentence for people, and the HTTP status.

import { remembered } from "./memory.js";
import { state, update } from "./store.js";

const MISSING = 404,
  CRASHED = 500;
const MOST_CRASHES = 5; // A request that keeps crashing the server's handler is given up.
const PATIENCE = 5; // seconds without an answer before the page says so, besides any that an agent may take
const FIRST_LIMIT = 4; // times the patience, after which a request is sent again. It doubles, for a slow server's sake.

export const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** The status and the body's bytes, or null if the connection fails or takes more than `seconds`. */
async function attempt(seconds, method, path, body) {
  const isFile = body instanceof Blob;
  const headers = { "Content-Type": isFile ? "application/x-go-sgf" : "application/json" };
  try {
    const response = await fetch(`/api/${path}`, {
      method,
      headers,
      body: isFile ? body : JSON.stringify(body),
      signal: AbortSignal.timeout(Math.ceil(1000 * seconds)),
    });
    return { status: response.status, content: await response.arrayBuffer() };
  } catch {
    return null;
  }
}

async function untilAnswered(method, path, body) {
  const patience = PATIENCE + (/machine-move|analysis|steps/.test(path) ? state.options.seconds : 0);
  let trouble = null, // the counter in the state that this request has raised
    limit = FIRST_LIMIT * patience,
    crashes = 0;
  function report(kind) {
    if (trouble) state[trouble]--;
    if (kind) state[kind]++;
    if (kind !== trouble) update();
    trouble = kind;
  }
  const timer = setTimeout(() => report(trouble ?? "overdue"), 1000 * patience);
  for (;;) {
    const started = performance.now(),
      reply = await attempt(limit, method, path, body);
    if (reply && (reply.status < CRASHED || (reply.status === CRASHED && ++crashes >= MOST_CRASHES))) {
      clearTimeout(timer);
      report(null);
      return reply;
    }
    if (performance.now() - started > 500 * limit) limit *= 2;
    report("retrying");
    await sleep(1000);
  }
}

/** Returns bytes. If the server has lost the tab's game, it is first given the game again. */
export async function send(method, path, body) {
  let reply = await untilAnswered(method, path, body);
  const game = reply.status === MISSING && remembered();
  if (game && path.startsWith(`games/${game.key}`)) {
    reply = await untilAnswered("PUT", `games/${game.key}`, game.snapshot);
    if (reply.status < 400) reply = await untilAnswered(method, path, body);
  }
  if (reply.status < 400) return reply.content;
  const { error } = await parse(reply.content).catch(() => ({ error: `the server failed (${reply.status})` }));
  throw Object.assign(new Error(`Sorry: ${error}`), { status: reply.status });
}

const parse = async (content) => JSON.parse(new TextDecoder().decode(content));
export const get = (path) => send("GET", path).then(parse);
export const post = (path, body = {}) => send("POST", path, body).then(parse);
