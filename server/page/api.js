/** The page's HTTP calls. URLs are relative, so the page works under a proxy's path too. */

import { state, update } from "./state.js";
import { asTake } from "./synthetic.js";

export const SERVER = new URL("..", import.meta.url);

const GET_TIMEOUT_MS = 20_000;

/** `body` is an object or a file. A failure is an `Error` whose message is fit to show. */
async function request(method, path, { body, signal } = {}) {
  const { key } = state;
  const response = await fetch(new URL(path, SERVER), {
    method,
    headers: {
      ...(key && { Authorization: `Bearer ${key}` }),
      ...(body && { "Content-Type": "application/json" }),
    },
    body: body instanceof Blob ? body : body && JSON.stringify(body),
    signal: signal ?? AbortSignal.timeout(GET_TIMEOUT_MS),
  }).catch((error) => {
    if (error.name === "AbortError") throw error;
    const code = error.name === "TimeoutError" ? "silent" : "unreachable";
    const trouble = code === "silent" ? "is not answering" : "cannot be reached";
    throw Object.assign(new Error(`The server ${trouble}. Try again once it is back.`), { code });
  });
  if (response.ok) return response;
  const fallback = { message: `${method} /${path} answered ${response.status}.` };
  const { code, message } = await response.json().catch(() => fallback);
  const keyRequest = {
    unauthorized: key ? "That key is wrong." : "This server needs a key.",
    forbidden: method !== "GET" || path.includes("/check?") ? "Teaching needs the API key." : "",
  }[code];
  if (keyRequest && key === state.key) update({ keyRequest });
  throw Object.assign(new Error(keyRequest || message), { code });
}

async function call(method, path, options) {
  const response = await request(method, path, options);
  return response.status === 204 ? null : response.json();
}

const get = (path, signal) => call("GET", path, { signal });

const remembered = new Map();

/** Asks once, unless that fails. */
function getOnce(path) {
  if (!remembered.has(path)) {
    const answer = get(path);
    remembered.set(path, answer);
    answer.catch(() => remembered.delete(path));
  }
  return remembered.get(path);
}

let [nAsked, nAnswered] = [0, 0];

/** Brings `state.sets` up to date. An answer that is overtaken by a later one is dropped. */
export async function refreshSets(signal) {
  const turn = ++nAsked;
  const { sets } = await get("v1/sets", signal);
  if (turn < nAnswered) return;
  nAnswered = turn;
  if (JSON.stringify(sets) !== JSON.stringify(state.sets)) update({ sets });
}

export const fetchTrackerUrl = async () => new URL((await get("page/setup")).tracker, SERVER);

/** The synthetic hand's performance of a label, or null if it does not know that one. */
export async function fetchTake(label) {
  const { takes } = await getOnce("page/setup");
  return takes.includes(label) ? getOnce(`page/takes/${encodeURIComponent(label)}`) : null;
}

export const fetchTour = () => getOnce("page/tour");

/** An attempt at a gesture that the synthetic hand makes up from its name. */
export const fetchInvented = (name, attempt, signal) =>
  get(`page/invented?${new URLSearchParams({ name, attempt })}`, signal);

const setPath = (set) => `v1/sets/${encodeURIComponent(set)}`;
const labelPath = (set, label) => `${setPath(set)}/gestures/${encodeURIComponent(label)}`;
const examplePath = (set, label, id) => `${labelPath(set, label)}/examples/${id}`;

export const checkNames = (set, label, signal) =>
  get(`v1/check?${new URLSearchParams({ set, label })}`, signal);

export const teach = (set, label, body, signal) =>
  call("POST", labelPath(set, label), { body, signal });

export const include = (set, labels, signal) =>
  call("PUT", setPath(set), { body: { include: labels }, signal });

export const exportSet = async (set, signal) =>
  (await request("GET", `${setPath(set)}/export`, { signal })).blob();

export const importSet = (set, file, replace, signal) =>
  call("POST", `${setPath(set)}/import?replace=${replace}`, { body: file, signal });

export const deleteSet = (set, signal) => call("DELETE", setPath(set), { signal });

export const deleteLabel = (set, label, signal) =>
  call("DELETE", labelPath(set, label), { signal });

export const deleteExample = (set, label, id, signal) =>
  call("DELETE", examplePath(set, label, id), { signal });

export const fetchExample = (set, label, id, signal) => get(examplePath(set, label, id), signal);

export const fetchExampleTake = async (set, label, id) =>
  asTake(await getOnce(`${examplePath(set, label, id)}/track`));
