/** The page's HTTP calls. URLs are relative, so the page works under a proxy's path too. */

import { askForKey, key } from "./key.js";
import { asTake } from "./synthetic.js";

export const SERVER = new URL("..", import.meta.url);

async function call(method, path, body) {
  const response = await fetch(new URL(path, SERVER), {
    method,
    headers: {
      ...(key && { Authorization: `Bearer ${key}` }),
      ...(body && { "Content-Type": "application/json" }),
    },
    body: body && JSON.stringify(body),
  });
  const answer = await response.json().catch(() => null);
  if (response.ok) return answer;
  const code = answer?.code;
  if (code === "unauthorized") askForKey(key ? "That key is wrong." : "This server needs a key.");
  if (code === "forbidden" && method !== "GET") askForKey("Teaching needs the server's API key.");
  const message = answer?.message ?? `${method} /${path} answered ${response.status}.`;
  throw Object.assign(new Error(message), { code });
}

const get = (path) => call("GET", path);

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

export const fetchSets = async () => (await get("v1/sets")).sets;

export const fetchTrackerUrl = async () => new URL((await get("page/setup")).tracker, SERVER);

/** The synthetic hand's performance of a label, or null if it does not know that one. */
export async function fetchTake(label) {
  const { takes } = await getOnce("page/setup");
  return takes.includes(label) ? getOnce(`page/takes/${encodeURIComponent(label)}`) : null;
}

/** An attempt at a gesture that the synthetic hand makes up from its name. */
export const fetchInvented = (name, attempt) =>
  get(`page/invented?${new URLSearchParams({ name, attempt })}`);

const labelPath = (set, label) =>
  `v1/sets/${encodeURIComponent(set)}/gestures/${encodeURIComponent(label)}`;

export const teach = (set, label, body) => call("POST", labelPath(set, label), body);

export const deleteLabel = (set, label) => call("DELETE", labelPath(set, label));

export const deleteExample = (set, label, id) =>
  call("DELETE", `${labelPath(set, label)}/examples/${id}`);

export const fetchExampleTake = async (set, label, id) =>
  asTake(await getOnce(`${labelPath(set, label)}/examples/${id}/track`));
