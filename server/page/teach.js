/** The teaching panel: name a gesture, record it after a countdown, and try it. */

import * as api from "./api.js";
import { $, element, labelText, showEach, sleep } from "./dom.js";
import { frameListeners, perform, sourceStopped, stage, useSyntheticHand } from "./sources.js";
import { setNamed, state, taughtIn, update, watch } from "./state.js";
import { runTask, say } from "./tasks.js";

const TAKES = 3;
const COUNT_FROM = 3;
const COUNT_MS = 700;
const RECORD_MS = 3000;
// The hand's id in an example that was made up from its name, and so can be made up again.
const INVENTED_ID = 9000;

const typed = (input) => input.value.trim().normalize("NFC");
const exampleIds = () => taughtIn(state.teachSet).get(state.teachLabel) ?? [];
const stopped = () =>
  Object.assign(new Error(), { name: "AbortError", cause: "Recording stopped." });

async function teach(cancelled) {
  const { set, label } = await api.checkNames(state.teachSet, state.teachLabel, cancelled);
  if (state.source !== "camera" && !(await isInvented(cancelled))) {
    await showExample();
    return { text: "This is its own example. To record another, start the camera." };
  }
  if (state.source !== "camera") useSyntheticHand();
  else if (!stage.isLive) throw new Error("The camera is still starting. Try again.");
  stage.reveal();
  const signal = AbortSignal.any([sourceStopped(), cancelled]);
  const count = Math.max(1, TAKES - exampleIds().length);
  const what = label === "none" ? "the movement to ignore" : "the gesture";
  let report;
  for (let take = 1; take <= count; take++) {
    say(`Example ${take} of ${count}: rest, make ${what} once, and rest again.`);
    const example = await record(label, signal);
    report = await api.teach(set, label, example, cancelled);
    await api.refreshSets(cancelled);
  }
  update({ gestures: set });
  return { report };
}

/** Whether the synthetic hand knows how to make this gesture: it is new, or its own invention. */
async function isInvented(signal) {
  const id = exampleIds().at(-1);
  if (!id) return true;
  const { frames } = await api.fetchExample(state.teachSet, state.teachLabel, id, signal);
  return frames.some(({ hands }) => hands[0]?.id === INVENTED_ID);
}

async function record(label, signal) {
  const isSynthetic = state.source === "synthetic";
  const take = isSynthetic && (await api.fetchInvented(label, exampleIds().length, signal));
  const [frames, { layout }] = [[], state];
  const keep = (frame) => frames.push(frame);
  try {
    for (let count = COUNT_FROM; count > 0; count--) {
      $("#countdown").textContent = count;
      await sleep(COUNT_MS, signal);
    }
    $("#countdown").textContent = "● Recording";
    frameListeners.add(keep);
    if (!take) await sleep(RECORD_MS, signal);
    else if (!(await performed({ ...take, id: INVENTED_ID }, signal))) throw stopped();
  } catch (error) {
    throw error.name === "AbortError" ? stopped() : error;
  } finally {
    frameListeners.delete(keep);
    $("#countdown").textContent = "";
  }
  if (state.layout !== layout) throw new Error("The picture changed its size. Record it again.");
  return { ...layout, examples: [frames] };
}

const performed = (take, signal) =>
  Promise.race([perform(take), sleep(10 * RECORD_MS, signal).then(() => false)]);

async function showExample() {
  perform(await api.fetchExampleTake(state.teachSet, state.teachLabel, exampleIds().at(-1)));
}

/** With a camera the person makes the gesture. */
async function tryIt() {
  update({ gestures: state.teachSet });
  if (state.source === "camera") say("Listening. Make the gesture.");
  else await showExample().catch(({ message }) => say(message));
}

watch(["gestures", "sets"], followChosenSet());

/** The panel moves to a taught set when that is chosen, and then leaves its name to the person. */
function followChosenSet() {
  let followed = null;
  return ({ gestures }) => {
    if (gestures === followed || !setNamed(gestures)) return;
    followed = gestures;
    if (setNamed(gestures).examples) update({ teachSet: gestures });
  };
}

watch(["sets", "teachSet", "teachLabel"], ({ sets, teachSet, teachLabel }) => {
  if (typed($("#teach-set")) !== teachSet) $("#teach-set").value = teachSet;
  if (typed($("#teach-label")) !== teachLabel) $("#teach-label").value = teachLabel;
  const names = (sets ?? []).filter(({ examples }) => examples).map(({ name }) => name);
  showEach($("#teach-sets"), names, (value) => element("option", { value }));
  const chips = showEach($("#taught"), taughtIn(teachSet).keys(), (label) => {
    const onclick = () => update({ teachLabel: label, outcome: {} });
    return element("button", { type: "button", onclick }, labelText(label));
  });
  for (const [label, chip] of chips) chip.ariaPressed = label === teachLabel;
  const missing = TAKES - exampleIds().length;
  $("#teach-record").textContent = missing > 1 ? `Record ${missing} times` : "Record one more";
  $("#teach-try").hidden = $("#teach-forget").hidden = missing === TAKES;
});

$("#teach-set").oninput = ({ target }) => update({ teachSet: typed(target) });
$("#teach-label").oninput = ({ target }) => update({ teachLabel: typed(target) });
$("#teach").onsubmit = (event) => {
  event.preventDefault();
  runTask(teach);
};
$("#teach-none").onclick = () => {
  update({ teachLabel: "none" });
  runTask(teach);
};
$("#teach-try").onclick = tryIt;
$("#teach-forget").onclick = () => {
  const { teachSet, teachLabel } = state;
  if (!confirm(`Delete ${teachLabel} and all its examples?`)) return;
  runTask((signal) => api.deleteLabel(teachSet, teachLabel, signal));
};
