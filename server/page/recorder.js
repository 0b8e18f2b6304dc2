/** Keeps the newest frames, whatever their source, and saves them as one JSON Lines file. */

import { download } from "./dom.js";

const KEPT_MS = 120_000;
// Of a time with no hand, only so much is kept at either end.
const EMPTY_MS = 2000;
// Longer than the server bridges.
const BREAK_MS = 450;

export class Recorder {
  /** Each has a `frame`, its `layout` and `options`, and the `ms` that it counts for. */
  #entries = [];
  #ms = 0;
  #seenAt = -Infinity;

  get seconds() {
    return this.#ms / 1000;
  }

  add(frame, layout, options) {
    const last = this.#entries.at(-1);
    const gapMs = frame.t - last?.frame.t;
    if (gapMs <= 0) return;
    if (gapMs > BREAK_MS && last.frame.hands.length) {
      // The server would take a leap in time, with a hand in view, for a stray timestamp.
      for (const share of [0.5, 0.99]) {
        this.#keep({ ...last, frame: { t: last.frame.t + share * BREAK_MS, hands: [] }, ms: 0 });
      }
    }
    this.#keep({ frame, layout, options, ms: Math.min(gapMs || 0, BREAK_MS) });
    if (frame.hands.length) this.#seenAt = frame.t;
    const stale = this.#entries.findLastIndex((x) => x.frame.t < frame.t - EMPTY_MS);
    if (this.#entries[stale]?.frame.t > this.#seenAt + EMPTY_MS) this.#drop(stale);
    while (this.#ms > KEPT_MS) this.#drop(0);
  }

  /** The file is in the camera's layout, if a camera took part. */
  save() {
    const filmed = this.#entries.findLast(({ layout }) => layout.image_size);
    const [{ layout: own, options: first }] = this.#entries;
    const target = filmed?.layout ?? own;
    const messages = [{ type: "start", ...target, ...first }];
    let told = JSON.stringify(first);
    for (const { frame, layout, options } of this.#entries) {
      if (told !== (told = JSON.stringify(options)))
        messages.push({ type: "configure", ...options });
      messages.push(converted(frame, layout, target));
    }
    const lines = messages.map((message) => `${JSON.stringify(message)}\n`);
    const stamp = new Date().toISOString().slice(0, 19).replaceAll(":", "-");
    download(new Blob(lines, { type: "application/jsonl" }), `handcue-${stamp}.jsonl`);
  }

  #keep(entry) {
    this.#entries.push(entry);
    this.#ms += entry.ms;
  }

  #drop(index) {
    this.#ms -= this.#entries.splice(index, 1)[0].ms;
  }
}

/** The synthetic hand's frame, or that of a camera with other proportions, for `to`'s camera. */
function converted(frame, from, to) {
  if (String(from.image_size) === String(to.image_size)) return frame;
  const stretch = ({ image_size: [width, height] }) => width / height;
  const place = from.image_size
    ? ([x, y, z]) => [x, (y * stretch(to)) / stretch(from), z]
    : ([x, y, z]) => [0.5 - x, 0.5 - y * stretch(to), z];
  const hands = frame.hands.map((hand) => ({ ...hand, joints: hand.joints.map(place) }));
  return { ...frame, hands };
}
