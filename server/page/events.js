/** The list of gestures, newest first. */

import { $, element, labelColour, labelText } from "./dom.js";

const MAX_ROWS = 100;

export class EventLog {
  #list = $("#events");
  #underWay = new Map();

  begin(event) {
    const { id, label, side, confidence } = event;
    const amounts = element("span", { className: "hint push" }, "…");
    const details = element(
      "span",
      { className: "hint" },
      `${side} hand · ${confidence.toFixed(2)}`,
    );
    const summary = element("summary", {}, labelText(label), details, amounts);
    const messages = element("pre", {}, JSON.stringify(event));
    const row = element("li", {}, element("details", {}, summary, messages));
    row.style.setProperty("--colour", labelColour(label));
    row.firstChild.ontoggle = ({ target }) => target.open && this.#reveal(row);
    this.#list.prepend(row);
    this.#list.scrollTop = 0;
    this.#list.children[MAX_ROWS]?.remove();
    this.#underWay.set(id, { amounts, messages });
    // A new node is announced even when its text is the same as the last.
    $("#announcer").replaceChildren(
      element("span", {}, `${label.replaceAll("_", " ")}, ${side} hand`),
    );
  }

  end(event) {
    const { id, start, end, travel, turn } = event;
    if (!this.#underWay.has(id)) return;
    const { amounts, messages } = this.#underWay.get(id);
    this.#underWay.delete(id);
    amounts.textContent = [
      `${((end - start) / 1000).toFixed(1)} s`,
      `travel ${Math.hypot(...travel).toFixed(1)}`,
      `turn ${Math.round(turn)}°`,
    ].join(" · ");
    messages.append(`\n${JSON.stringify(event)}`);
  }

  /** Within the list, so that the page itself stays where it is. */
  #reveal(row) {
    const [list, own] = [this.#list, row].map((node) => node.getBoundingClientRect());
    this.#list.scrollTop += Math.min(own.top - list.top, Math.max(0, own.bottom - list.bottom));
  }

  /** The stream is gone, and no `gesture_end` will come. */
  abandon() {
    for (const { amounts } of this.#underWay.values()) amounts.textContent = "interrupted";
    this.#underWay.clear();
  }
}
