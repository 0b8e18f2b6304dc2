/** The main picture: the hand, a caption, the newest gesture, or a notice in their place. */

import { $, blank, labelColour } from "./dom.js";
import { drawHand, drawTake } from "./skeleton.js";

const MIN_FPS = 10;

export class Stage {
  video = $("#stage video");
  #canvas = $("#stage canvas");
  #notice = $("#notice");
  #times = [];

  /** `kind` is `intro`, `busy` or `fault`. */
  notify(kind, title, text) {
    this.#notice.dataset.kind = kind;
    $("#notice h2").textContent = title;
    $("#notice p").textContent = text;
    $("#notice-camera").textContent =
      kind === "fault" ? "Try the camera again" : "Start the camera";
    this.#notice.hidden = false;
    this.#clear("");
  }

  get isLive() {
    return this.#notice.hidden;
  }

  dismiss() {
    this.#notice.hidden = true;
    this.#times = [];
  }

  /** The video is shown as a mirror, so the skeleton is flipped with it. The frame is not. */
  showCamera({ t, hands }) {
    this.#times = [...this.#times.slice(-29), t];
    const fps = (1000 * (this.#times.length - 1)) / (t - this.#times[0]) || 0;
    const sides = hands.map(({ side }) => `${side} hand`).join(", ") || "no hand in view";
    const warning = fps > 0 && fps < MIN_FPS ? " · too slow to follow quick gestures" : "";
    const { pen, width, height } = this.#clear(`${fps.toFixed(0)} fps · ${sides}${warning}`);
    const { videoWidth, videoHeight } = this.video;
    const scale = Math.min(width / videoWidth, height / videoHeight);
    const place = ([x, y]) => [
      width / 2 + (0.5 - x) * videoWidth * scale,
      height / 2 + (y - 0.5) * videoHeight * scale,
    ];
    for (const { joints } of hands) drawHand(pen, joints.map(place), 4);
  }

  showTake(take, index) {
    if (!take) return void this.#clear("Click a gesture, and the synthetic hand performs it");
    const sheet = this.#clear(
      take.side ? `Synthetic ${take.side} hand, as its owner sees it` : "A taught example",
    );
    drawTake(sheet, take, index, [0, take.joints.length - 1], 0.1);
  }

  flash(label) {
    const flash = $("#flash");
    flash.textContent = label;
    flash.style.color = labelColour(label);
    flash.animate({ opacity: [1, 1, 1, 1, 0] }, 2000);
  }

  reveal() {
    const { top, bottom } = $("#stage").getBoundingClientRect();
    if (top < 0 || bottom > innerHeight) $("#stage").scrollIntoView({ block: "nearest" });
  }

  #clear(caption) {
    if ($("#caption").textContent !== caption) $("#caption").textContent = caption;
    return blank(this.#canvas);
  }
}
