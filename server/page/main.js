/** Joins the source of frames to the stream, and the stream to the views. */

import "./controls.js";
import "./examples.js";
import "./kiosk-panel.js";
import "./set-panel.js";
import "./teach.js";

import { stream } from "./connection.js";
import { $ } from "./dom.js";
import { EventLog } from "./events.js";
import { Gallery } from "./gallery.js";
import { Recorder } from "./recorder.js";
import { frameListeners, perform, stage } from "./sources.js";
import { listening, state, taughtIn, watch } from "./state.js";
import { Trace } from "./trace.js";

const gallery = new Gallery(perform);
const log = new EventLog();
const recorder = new Recorder();
const trace = new Trace();

frameListeners.add((frame) => {
  stream.send(frame);
  trace.advance(frame.t);
  recorder.add(frame, state.layout, listening());
  const text = `Save recording (${Math.floor(recorder.seconds)} s)`;
  if ($("#save").textContent !== text) {
    Object.assign($("#save"), { textContent: text, disabled: false });
  }
});
$("#save").onclick = () => recorder.save();

watch(["labels", "sets"], ({ labels, gestures }) =>
  gallery.show(labels, gestures, taughtIn(gestures)),
);
watch(["connection"], () => trace.clear());
// No `gesture_end` will come.
watch(["connection", "source"], () => {
  log.abandon();
  gallery.clearHighlights();
});

stream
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
  });
