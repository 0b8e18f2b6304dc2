/** Joins a source of frames to the stream, and the stream to the views. */

import { SERVER, fetchSets } from "./api.js";
import { runCamera } from "./camera.js";
import { Controls } from "./controls.js";
import { $ } from "./dom.js";
import { EventLog } from "./events.js";
import { Gallery } from "./gallery.js";
import { Handcue } from "./handcue.js";
import { key } from "./key.js";
import { Recorder } from "./recorder.js";
import { Stage } from "./stage.js";
import { SyntheticHand } from "./synthetic.js";
import { Teach } from "./teach.js";
import { Trace } from "./trace.js";

const stream = new Handcue(SERVER, { key });
const controls = new Controls((options) => stream.configure(options));
const gallery = new Gallery(perform);
const log = new EventLog();
const recorder = new Recorder();
const stage = new Stage();
const trace = new Trace();
const teach = new Teach({
  prepare: prepareToTeach,
  isSynthetic: () => Boolean(syntheticHand),
  perform,
  listenTo: (set) => controls.choose(set),
  refresh: refreshSets,
});

let source = { layout: "canonical" };
let running = new AbortController();
let syntheticHand = null;

// The first has its own form. After the second, the stream opens again by itself.
const UNSHOWN_FAULTS = ["unauthorized", "idle"];

const showFault = ({ code, message }) =>
  UNSHOWN_FAULTS.includes(code) || controls.showFault(message);
const startStream = () => stream.start({ ...source, ...controls.options, trace: true });

/** Stops the source that is running. Returns the signal that will stop the next. */
function switchTo(name) {
  running.abort();
  running = new AbortController();
  syntheticHand = null;
  $("#use-camera").ariaPressed = name === "camera";
  $("#use-synthetic").ariaPressed = name === "synthetic";
  $("#stop").disabled = !name;
  forgetGesturesUnderWay();
  return running.signal;
}

function forgetGesturesUnderWay() {
  log.abandon();
  gallery.clearHighlights();
}

function beginSource(fields) {
  source = fields;
  recorder.clear();
  stage.dismiss();
  startStream();
}

function send(frame) {
  stream.send(frame);
  trace.advance(frame.t);
  recorder.add(frame);
  teach.add(frame);
  const text = `Save recording (${Math.floor(recorder.seconds)} s)`;
  if ($("#save").textContent !== text)
    Object.assign($("#save"), { textContent: text, disabled: false });
}

async function useCamera() {
  if ($("#use-camera").ariaPressed === "true") return;
  const signal = switchTo("camera");
  try {
    await runCamera(stage.video, signal, {
      onProgress: (title, text) => stage.notify("busy", title, text),
      onSource: beginSource,
      onFrame: (frame) => {
        send(frame);
        stage.showCamera(frame);
      },
    });
  } catch (error) {
    if (signal.aborted) return;
    switchTo(null);
    stage.notify("fault", error.title ?? "Tracking stopped", error.message ?? String(error));
  }
}

function useSyntheticHand() {
  if (syntheticHand) return;
  const signal = switchTo("synthetic");
  beginSource({ layout: "canonical" });
  syntheticHand = new SyntheticHand(signal, (frame, take, index) => {
    send(frame);
    stage.showTake(take, index);
  });
}

function perform(take) {
  useSyntheticHand();
  stage.reveal();
  return syntheticHand.perform(take);
}

/** Teaching takes the source that is running, and else the synthetic hand. */
function prepareToTeach() {
  if ($("#use-camera").ariaPressed !== "true") useSyntheticHand();
  else if (!$("#notice").hidden) throw new Error("The camera is still starting. Try again.");
  stage.reveal();
  return { source, stopped: running.signal };
}

function stop() {
  switchTo(null);
  stage.notify(
    "intro",
    "Show it a gesture",
    "Your hand is tracked in this browser. Only the positions of its joints go to the server, never video.",
  );
}

/** A restarted server may offer other sets, and may have refused the stream for a missing one. */
async function refreshSets() {
  const sets = await fetchSets();
  const { gestures } = controls.options;
  controls.showSets(sets);
  teach.showSets(sets);
  if (controls.options.gestures !== gestures) startStream();
  return sets;
}

async function showLabels() {
  const sets = await refreshSets();
  await gallery.show(
    stream.labels,
    sets.find(({ name }) => name === controls.options.gestures),
  );
}

stream
  .on("state", ({ state }) => {
    controls.showConnection(state);
    forgetGesturesUnderWay();
    trace.clear();
    if (state === "closed") refreshSets().catch(showFault);
  })
  .on("ready", () => showLabels().catch(showFault))
  .on("step", (step) => trace.addStep(step))
  .on("gesture", (event) => {
    log.begin(event);
    trace.addSpan(event);
    stage.flash(event.label);
    gallery.highlight(event.label, true);
  })
  .on("gesture_end", (event) => {
    log.end(event);
    trace.addSpan(event);
    gallery.highlight(event.label, false);
  })
  .on("error", (error) => {
    // This page's clock only rises, so that fault means a stall, which the caption reports.
    if (error.code !== "bad_timestamp") showFault(error);
  });

$("#use-camera").onclick = $("#notice-camera").onclick = useCamera;
$("#use-synthetic").onclick = $("#notice-synthetic").onclick = useSyntheticHand;
$("#stop").onclick = stop;
$("#save").onclick = () => recorder.save({ ...source, ...controls.options });

stop();
startStream();
