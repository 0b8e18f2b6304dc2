/** One label's examples, each of which can be replayed or deleted. */

import { deleteExample, fetchExampleTake } from "./api.js";
import { $, blank, element } from "./dom.js";
import { drawTake } from "./skeleton.js";

export class Examples {
  #items = new Map();
  #onDelete;

  /** `onDelete` is given the promise of each deletion. */
  constructor(onDelete) {
    this.#onDelete = onDelete;
  }

  show(set, label, ids) {
    this.#items = new Map(ids.map((id) => [id, this.#items.get(id) ?? this.#item(set, label, id)]));
    $("#examples").replaceChildren(...this.#items.values());
  }

  #item(set, label, id) {
    const canvas = element("canvas", { role: "img", ariaLabel: "The example's hand" });
    const replay = element("button", { disabled: true }, "Replay");
    const remove = element("button", {}, "Delete");
    remove.onclick = () => this.#onDelete(deleteExample(set, label, id));
    fetchExampleTake(set, label, id).then(
      (take) => {
        draw(canvas, take, take.last);
        Object.assign(replay, { disabled: false, onclick: () => play(canvas, take, replay) });
      },
      ({ message }) => (replay.title = message),
    );
    return element("li", {}, canvas, replay, remove);
  }
}

const draw = (canvas, take, index) =>
  drawTake(blank(canvas), take, index, [0, take.joints.length - 1], 0.07);

function play(canvas, take, button) {
  const start = performance.now();
  const step = () => {
    const index = Math.floor(((performance.now() - start) * take.fps) / 1000);
    button.disabled = index < take.joints.length;
    draw(canvas, take, button.disabled ? index : take.last);
    if (button.disabled) requestAnimationFrame(step);
  };
  step();
}
