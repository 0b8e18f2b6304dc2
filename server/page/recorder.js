/** Keeps the newest frames of a stream, and saves them as JSON Lines. */

import { element } from "./dom.js";

const KEPT_MS = 120_000;

export class Recorder {
  #frames = [];

  get seconds() {
    return (this.#frames.at(-1)?.t - this.#frames[0]?.t) / 1000 || 0;
  }

  clear() {
    this.#frames = [];
  }

  add(frame) {
    this.#frames.push(frame);
    while (this.#frames[0].t < frame.t - KEPT_MS) this.#frames.shift();
  }

  /** `options` are the fields of `start`, which is the file's first line. */
  save(options) {
    const lines = [{ type: "start", ...options }, ...this.#frames].map(
      (message) => `${JSON.stringify(message)}\n`,
    );
    const href = URL.createObjectURL(new Blob(lines, { type: "application/jsonl" }));
    const stamp = new Date().toISOString().slice(0, 19).replaceAll(":", "-");
    element("a", { href, download: `handcue-${stamp}.jsonl` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  }
}
