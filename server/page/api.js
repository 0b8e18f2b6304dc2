/** The page's HTTP calls. URLs are relative, so the page works under a proxy's path too. */

export const SERVER = new URL("..", import.meta.url);

async function get(path) {
  const response = await fetch(new URL(path, SERVER));
  if (!response.ok) throw new Error(`GET /${path} answered ${response.status}.`);
  return response.json();
}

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
