/** All that the page knows. Panels draw from it, and change it only through `update`. */

const REMEMBERED_AS = "handcue-options";
const KEY_AS = "handcue-key";

export const state = {
  /** The client's own state, the code of the error that ended its last stream, and the last poll. */
  connection: "connecting",
  dropReason: null,
  isSilent: false,
  fault: "",
  /** Kept for this tab only. `keyRequest` says why another is needed. */
  key: sessionStorage.getItem(KEY_AS),
  keyRequest: "",

  /** What the server offers, or null until it has said. */
  sets: null,
  gestures: "default",
  sensitivity: 0.5,
  ...JSON.parse(localStorage.getItem(REMEMBERED_AS)),
  labels: [],

  /** `camera`, `synthetic` or null, and the fields that describe its frames. */
  source: null,
  layout: { layout: "canonical" },
  isKioskOpen: false,

  teachSet: "mine",
  teachLabel: "",
  /** The `AbortController` of the recording or the change that is under way. */
  task: null,
  /** What the teaching panel last had to say: `{ text, undo }`, or `{ report }`. */
  outcome: {},
};

const watchers = [];

export function update(changes) {
  const names = Object.keys(changes).filter((name) => state[name] !== changes[name]);
  Object.assign(state, changes);
  for (const [watched, draw] of watchers) if (watched.some((x) => names.includes(x))) draw(state);
}

/** Calls `draw` now, and whenever one of these fields changes. */
export function watch(names, draw) {
  watchers.push([names, draw]);
  draw(state);
}

export const setNamed = (name) => state.sets?.find((set) => set.name === name);

/** The ids of each label that a set has been taught. */
export const taughtIn = (name) => new Map(Object.entries(setNamed(name)?.examples ?? {}));

export const listening = () => ({ gestures: state.gestures, sensitivity: state.sensitivity });

watch(["gestures", "sensitivity"], () =>
  localStorage.setItem(REMEMBERED_AS, JSON.stringify(listening())),
);
watch(["key"], ({ key }) => key && sessionStorage.setItem(KEY_AS, key));
