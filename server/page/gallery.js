/** A card for each label, on which the synthetic hand shows how to make it. */

import { fetchExampleTake, fetchTake } from "./api.js";
import { $, blank, element, labelColour, labelText, showEach, untilDone } from "./dom.js";
import { HINTS } from "./hints.js";
import { drawTake } from "./skeleton.js";

// The tracker shares this thread, so cards are drawn sparingly, and only those in view.
const REDRAW_MS = 66;
const LEAD_FRAMES = 8;
const PAUSE_FRAMES = 15;
const prefersStill = matchMedia("(prefers-reduced-motion: reduce)");

export class Gallery {
  #cards = new Map();
  #onPick;
  #watcher = new IntersectionObserver((changes) => {
    for (const { target, isIntersecting } of changes) {
      const card = this.#cards.get(target.value);
      if (card) card.isInView = isIntersecting;
    }
  });

  constructor(onPick) {
    this.#onPick = onPick;
    setInterval(() => document.hidden || this.#cards.forEach(draw), REDRAW_MS);
  }

  /** A label that has been `taught` in the `set` is shown by its newest example. */
  show(labels, set, taught) {
    this.#cards = new Map(
      labels.map((label) => [label, this.#cards.get(label) ?? this.#card(label)]),
    );
    showEach($("#gallery"), labels, (label) => this.#cards.get(label).item);
    this.#watcher.disconnect();
    for (const [label, card] of this.#cards) {
      this.#watcher.observe(card.button);
      load(card, set, label, taught.get(label)?.at(-1) ?? null);
    }
  }

  highlight(label, isFiring) {
    this.#cards.get(label)?.button.classList.toggle("firing", isFiring);
  }

  clearHighlights() {
    for (const label of this.#cards.keys()) this.highlight(label, false);
  }

  #card(label) {
    const canvas = element("canvas", { ariaHidden: "true" });
    const hint = element("span", { className: "hint" }, HINTS.get(label) ?? "");
    const button = element(
      "button",
      { value: label, disabled: true },
      canvas,
      labelText(label),
      hint,
    );
    const card = { item: element("li", {}, button), button, canvas, hint, take: null };
    button.onclick = () => this.#onPick(card.take);
    button.style.setProperty("--colour", labelColour(label));
    return card;
  }
}

async function load(card, set, label, id) {
  if (card.take && card.id === id) return;
  card.id = id;
  const fetchIt = () =>
    card.id === id && (id ? fetchExampleTake(set, label, id) : fetchTake(label));
  const take = await untilDone(fetchIt, card.item);
  if (card.id !== id) return;
  Object.assign(card, { take, drawn: null });
  card.button.disabled = !take;
  card.hint.textContent = !take ? "No animation" : id ? "Taught" : (HINTS.get(label) ?? "");
}

function draw(card) {
  const { take, button, canvas } = card;
  if (!take || !card.isInView) return;
  const from = take.first - LEAD_FRAMES;
  const elapsed = Math.floor((performance.now() * take.fps) / 1000);
  const playing = Math.min(take.last, from + (elapsed % (take.last - from + PAUSE_FRAMES)));
  const isStill = prefersStill.matches && !button.matches(":hover, :focus-visible");
  const index = isStill ? take.last : playing;
  if (index !== card.drawn) drawTake(blank(canvas), take, index, [from, take.last], 0.07);
  card.drawn = index;
}
