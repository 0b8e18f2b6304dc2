/** Where frames come from: the camera or the synthetic hand, one at a time. */

import { runCamera } from "./camera.js";
import { $ } from "./dom.js";
import { Stage } from "./stage.js";
import { state, update, watch } from "./state.js";
import { SyntheticHand } from "./synthetic.js";

export const stage = new Stage();
/** Each is called with every frame. */
export const frameListeners = new Set();

let running = new AbortController();
let syntheticHand = null;

/** Aborts when the source that is running stops. */
export const sourceStopped = () => running.signal;

function switchTo(source) {
  running.abort();
  running = new AbortController();
  update({ source });
  return running.signal;
}

function begin(layout) {
  stage.dismiss();
  update({ layout });
}

function emit(frame) {
  for (const listener of frameListeners) listener(frame);
}

async function useCamera() {
  if (state.source === "camera") return;
  const signal = switchTo("camera");
  try {
    await runCamera(stage.video, signal, {
      onProgress: (title, text) => stage.notify("busy", title, text),
      onSource: begin,
      onFrame: (frame) => {
        emit(frame);
        stage.showCamera(frame);
      },
    });
  } catch (error) {
    if (signal.aborted) return;
    switchTo(null);
    stage.notify("fault", error.title ?? "Tracking stopped", error.message ?? String(error));
  }
}

export function useSyntheticHand() {
  if (state.source === "synthetic") return;
  const signal = switchTo("synthetic");
  begin({ layout: "canonical" });
  syntheticHand = new SyntheticHand(signal, (frame, take, index) => {
    emit(frame);
    stage.showTake(take, index);
  });
}

/** Resolves with whether the take was performed to its end. */
export function perform(take) {
  useSyntheticHand();
  stage.reveal();
  return syntheticHand.perform(take);
}

function stop() {
  switchTo(null);
  stage.notify(
    "intro",
    "Show it a gesture",
    "Your hand is tracked in this browser. Only the positions of its joints go to the server, never video.",
  );
}

watch(["source"], ({ source }) => {
  $("#use-camera").ariaPressed = source === "camera";
  $("#use-synthetic").ariaPressed = source === "synthetic";
  $("#stop").disabled = !source;
});

$("#use-camera").onclick = $("#notice-camera").onclick = useCamera;
$("#use-synthetic").onclick = $("#notice-synthetic").onclick = useSyntheticHand;
$("#stop").onclick = stop;
stop();
