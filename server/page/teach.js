/** The teaching panel: name a gesture, record it after a countdown, and read the report. */

import { deleteLabel, fetchInvented, teach } from "./api.js";
import { $, element, labelText } from "./dom.js";
import { Examples } from "./examples.js";

const TAKES = 3;
const COUNT_FROM = 3;
const COUNT_MS = 700;
const RECORD_MS = 3000;
const OWN_SET = "mine";

const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const typed = (selector) => $(selector).value.trim().normalize("NFC");

export class Teach {
  #page;
  #sets = [];
  #examples;
  #cancel = null;
  #frames = null;

  /**
   * `page` has `prepare()`, which gives the source's fields and a signal of its stopping;
   * `isSynthetic()`; `perform(take)`; `listenTo(set)`; and `refresh()`, which lists the sets anew.
   */
  constructor(page) {
    this.#page = page;
    this.#examples = new Examples((deletion) => this.#change(deletion));
    $("#teach-set").value = OWN_SET;
    $("#teach").oninput = () => this.#showLabels();
    $("#teach").onsubmit = (event) => {
      event.preventDefault();
      this.#run();
    };
    $("#teach-cancel").onclick = () => this.#cancel.abort();
    $("#teach-forget").onclick = () => {
      const { set, label } = this.#names;
      if (confirm(`Delete ${label} and all its examples?`)) this.#change(deleteLabel(set, label));
    };
    $("#teach-try").onclick = () => this.#try().catch(({ message }) => this.#say(message));
  }

  /** Takes every frame that the page sends. */
  add(frame) {
    this.#frames?.push(frame);
  }

  showSets(sets) {
    this.#sets = sets.filter(({ examples }) => examples);
    $("#teach-sets").replaceChildren(
      ...this.#sets.map(({ name }) => element("option", { value: name })),
    );
    this.#showLabels();
  }

  get #names() {
    return { set: typed("#teach-set"), label: typed("#teach-label") };
  }

  get #taught() {
    const set = this.#sets.find(({ name }) => name === this.#names.set);
    return new Map(Object.entries(set?.examples ?? {}));
  }

  get #ids() {
    return this.#taught.get(this.#names.label) ?? [];
  }

  #showLabels() {
    const { set, label } = this.#names;
    const chips = [...this.#taught.keys()].map((name) => {
      const chip = element("button", { type: "button", ariaPressed: name === label });
      chip.append(labelText(name));
      chip.onclick = () => {
        if (this.#cancel) return;
        $("#teach-label").value = name;
        this.#say("");
        this.#showLabels();
      };
      return chip;
    });
    $("#taught").replaceChildren(...chips);
    const missing = TAKES - this.#ids.length;
    $("#teach-record").textContent = missing > 1 ? `Record ${missing} times` : "Record one more";
    $("#teach-try").hidden = $("#teach-forget").hidden = missing === TAKES || !!this.#cancel;
    this.#examples.show(set, label, this.#ids);
  }

  async #run() {
    const { set, label } = this.#names;
    const count = Math.max(1, TAKES - this.#ids.length);
    this.#setBusy(new AbortController());
    try {
      const { source, stopped } = this.#page.prepare();
      const signal = AbortSignal.any([stopped, this.#cancel.signal]);
      let report;
      for (let take = 1; take <= count; take++) {
        this.#say(`Example ${take} of ${count}: rest, make the gesture once, and rest again.`);
        const frames = await this.#record(label, signal);
        report = await teach(set, label, { ...source, examples: [frames] });
        await this.#page.refresh();
      }
      this.#page.listenTo(set);
      this.#report(report);
    } catch (error) {
      const reason = error.message.replace(/^Example 0: /, "");
      this.#say(error.name === "AbortError" ? "Recording stopped." : reason);
    } finally {
      this.#setBusy(null);
    }
  }

  async #record(label, signal) {
    const take = this.#page.isSynthetic() && (await fetchInvented(label, this.#ids.length));
    for (let count = COUNT_FROM; count > 0; count--) {
      $("#countdown").textContent = count;
      await sleep(COUNT_MS);
      signal.throwIfAborted();
    }
    $("#countdown").textContent = "● Recording";
    const frames = (this.#frames = []);
    await (take ? this.#page.perform(take) : sleep(RECORD_MS));
    this.#frames = null;
    $("#countdown").textContent = "";
    signal.throwIfAborted();
    return frames;
  }

  /** With a camera the person makes the gesture; the synthetic hand makes it anew. */
  async #try() {
    const { set, label } = this.#names;
    this.#page.listenTo(set);
    this.#page.prepare();
    if (!this.#page.isSynthetic()) return this.#say("Listening. Make the gesture.");
    this.#page.perform(await fetchInvented(label, this.#ids.length));
  }

  async #change(request) {
    try {
      await request;
      this.#say("");
      await this.#page.refresh();
    } catch ({ message }) {
      this.#say(message);
    }
  }

  #setBusy(cancel) {
    this.#cancel = cancel;
    this.#frames = null;
    $("#teach fieldset").disabled = !!cancel;
    $("#teach-cancel").hidden = !cancel;
    $("#countdown").textContent = "";
    this.#showLabels();
  }

  #report({ label, kind, examples, separation, advice }) {
    const what = kind === "ignored" ? "will be ignored" : `is live as a ${kind}`;
    const meter = element("meter", { value: separation, low: 0.27, high: 0.5, optimum: 1 });
    this.#say(
      element("p", {}, labelText(label), ` ${what}. Examples: ${examples}.`),
      element("label", {}, "Stands apart ", meter, ` ${separation.toFixed(2)}`),
      ...advice.map((text) => element("p", { className: "advice" }, text)),
    );
  }

  #say(...content) {
    $("#teach-status").replaceChildren(...content);
  }
}
