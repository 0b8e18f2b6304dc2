/** The scrolling chart of `step` events, and the newest scores beside it. */

import { $, blank, dot, element, labelColour, labelText, polyline, themeColour } from "./dom.js";

const WINDOW_MS = 12_000;
const BREAK_MS = 450;
const N_SCORES = 5;
const MIN_SCORE_DRAWN = 0.05;
const AXIS_PX = 16;
const TITLE_PX = 20;
const SPAN_LABEL_PX = 16;

export class Trace {
  #canvas = $("#trace");
  #colours = Object.fromEntries(
    ["accent", "warning", "dim", "line"].map((name) => [name, themeColour(name)]),
  );
  #steps = [];
  #spans = new Map();
  #now = 0;
  #isDue = false;

  constructor() {
    new ResizeObserver(() => this.#redraw()).observe(this.#canvas);
  }

  /** The chart runs on the frames' clock, as events do. */
  advance(t) {
    this.#now = t;
    while (this.#steps[0]?.t < t - WINDOW_MS) this.#steps.shift();
    for (const [id, { end }] of this.#spans) if (end < t - WINDOW_MS) this.#spans.delete(id);
    this.#redraw();
  }

  addStep(step) {
    this.#steps.push(step);
  }

  /** Takes `gesture`, and then its `gesture_end`. */
  addSpan(event) {
    this.#spans.set(event.id, event);
  }

  /** For a new stream, whose ids start again. */
  clear() {
    this.#steps = [];
    this.#spans.clear();
    this.#redraw();
  }

  #redraw() {
    if (this.#isDue) return;
    this.#isDue = true;
    requestAnimationFrame(() => {
      this.#isDue = false;
      this.#drawChart();
      this.#listScores();
    });
  }

  #drawChart() {
    const { pen, width, height } = blank(this.#canvas);
    const { accent, warning } = this.#colours;
    const x = (t) => width - ((this.#now - t) / WINDOW_MS) * (width - AXIS_PX);
    pen.font = "11px system-ui, sans-serif";
    const middle = (height - SPAN_LABEL_PX) / 2;
    const upper = this.#lane(pen, "Dissimilarity", width, 0, middle);
    const lower = this.#lane(pen, "Class scores", width, middle, 2 * middle);

    for (const { label, start, end = this.#now } of this.#spans.values()) {
      const left = Math.max(AXIS_PX, x(start));
      pen.fillStyle = "#ffffff14";
      pen.fillRect(left, upper(1), x(end) - left, lower(0) - upper(1));
      pen.fillStyle = labelColour(label);
      pen.fillText(label, left, height - 3);
    }
    for (const run of unbrokenRuns(this.#steps)) {
      polyline(
        pen,
        run.map((step) => [x(step.t), upper(step.dissimilarity)]),
        accent,
        1.5,
      );
      for (const label of Object.keys(run.at(-1).scores)) {
        const scores = run.map((step) => step.scores[label] ?? 0);
        if (Math.max(...scores) < MIN_SCORE_DRAWN) continue;
        const points = run.map((step, index) => [x(step.t), lower(scores[index])]);
        polyline(pen, points, labelColour(label), 1.5);
      }
    }
    for (const { t, dissimilarity } of this.#steps.filter((step) => step.critical)) {
      polyline(
        pen,
        [
          [x(t), upper(1)],
          [x(t), lower(0)],
        ],
        `${warning}55`,
        1,
      );
      dot(pen, [x(t), upper(dissimilarity)], warning, 3.5);
    }
  }

  /** Draws a lane's title and rules, and returns its scale from 0..1 to pixels. */
  #lane(pen, title, width, top, bottom) {
    const y = (value) => bottom - value * (bottom - top - TITLE_PX);
    pen.fillStyle = this.#colours.dim;
    pen.fillText(title, AXIS_PX, top + 13);
    for (const value of [0, 1]) {
      pen.fillText(value, 0, y(value) + 4);
      polyline(
        pen,
        [
          [AXIS_PX, y(value)],
          [width, y(value)],
        ],
        this.#colours.line,
        1,
      );
    }
    return y;
  }

  /** Of two hands, lists the one that looks more like a gesture. */
  #listScores() {
    const recent = this.#steps.filter((step) => step.t > this.#now - BREAK_MS);
    const newest = [...new Map(recent.map((step) => [step.hand, step.scores])).values()];
    const [scores = {}] = newest.sort((a, b) => a.none - b.none);
    const ranked = Object.entries(scores).sort((a, b) => b[1] - a[1]);
    $("#scores").replaceChildren(...ranked.slice(0, N_SCORES).map(scoreRow));
  }
}

function scoreRow([label, score]) {
  const row = element("li", {}, labelText(label), score.toFixed(2), element("i"));
  row.style.setProperty("--colour", labelColour(label));
  row.style.setProperty("--share", `${100 * score}%`);
  return row;
}

/** Steps by hand, split where that hand was out of view. */
function unbrokenRuns(steps) {
  const runs = [];
  for (const step of steps) {
    const run = runs.findLast(([first]) => first.hand === step.hand);
    if (run && step.t - run.at(-1).t < BREAK_MS) run.push(step);
    else runs.push([step]);
  }
  return runs;
}
