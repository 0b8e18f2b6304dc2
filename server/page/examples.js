/** One label's examples, each of which can be replayed or deleted. */

import * as api from "./api.js";
import { $, blank, element, showEach, untilDone } from "./dom.js";
import { drawTake } from "./skeleton.js";
import { taughtIn, watch } from "./state.js";
import { runTask } from "./tasks.js";

watch(["sets", "teachSet", "teachLabel"], ({ teachSet, teachLabel }) => {
  const ids = taughtIn(teachSet).get(teachLabel) ?? [];
  showEach($("#examples"), ids, (id) => item(teachSet, teachLabel, id));
});

function item(set, label, id) {
  const canvas = element("canvas", { role: "img", ariaLabel: "The example's hand" });
  const replay = element("button", { disabled: true }, "Replay");
  const remove = element("button", {}, "Delete");
  // The second click of a double one may land on the example that has taken this one's place.
  remove.onclick = ({ detail }) =>
    detail > 1 || runTask((signal) => forget(set, label, id, signal));
  untilDone(() => api.fetchExampleTake(set, label, id), canvas).then((take) => {
    if (!take) return;
    draw(canvas, take, take.last);
    Object.assign(replay, { disabled: false, onclick: () => play(canvas, take) });
  });
  return element("li", {}, canvas, replay, remove);
}

async function forget(set, label, id, signal) {
  const { frames, ...source } = await api.fetchExample(set, label, id, signal);
  await api.deleteExample(set, label, id, signal);
  const undo = async (signal) => ({
    report: await api.teach(set, label, { ...source, examples: [frames] }, signal),
  });
  return { text: "The example is deleted.", undo };
}

const draw = (canvas, take, index) =>
  drawTake(blank(canvas), take, index, [0, take.joints.length - 1], 0.07);

function play(canvas, take) {
  const start = (canvas.startedAt = performance.now());
  const step = () => {
    const index = Math.floor(((performance.now() - start) * take.fps) / 1000);
    const isPlaying = index < take.joints.length && canvas.startedAt === start;
    if (canvas.startedAt === start) draw(canvas, take, isPlaying ? index : take.last);
    if (isPlaying) requestAnimationFrame(step);
  };
  step();
}
