/** The header: the connection's state, faults, and what to listen for. */

import { $, element } from "./dom.js";

const CONNECTION = {
  connecting: "Connecting…",
  ready: "Connected",
  reconnecting: "The server is gone. Reconnecting…",
  closed: "The server refused the stream",
};

export class Controls {
  #set = $("#set");
  #sensitivity = $("#sensitivity");

  constructor(onChange) {
    this.#sensitivity.oninput = () => {
      $("#sensitivity-value").textContent = this.#sensitivity.valueAsNumber.toFixed(2);
    };
    this.#set.onchange = this.#sensitivity.onchange = () => onChange(this.options);
  }

  get options() {
    return { gestures: this.#set.value || "default", sensitivity: this.#sensitivity.valueAsNumber };
  }

  choose(set) {
    this.#set.value = set;
    this.#set.onchange();
  }

  /** Keeps the chosen set if it is still there, and otherwise goes back to `default`. */
  showSets(sets) {
    const { gestures } = this.options;
    const choices = sets.map(({ name, streams }) =>
      element(
        "option",
        { value: name, disabled: !streams },
        streams ? name : `${name} (clips only)`,
      ),
    );
    this.#set.replaceChildren(...choices);
    const isOffered = sets.some(({ name, streams }) => streams && name === gestures);
    this.#set.value = isOffered ? gestures : "default";
  }

  showConnection(state) {
    $("#connection").dataset.state = state;
    $("#connection").textContent = CONNECTION[state];
    if (state === "ready") this.showFault("");
  }

  showFault(message) {
    Object.assign($("#fault"), { textContent: message, hidden: !message });
  }
}
