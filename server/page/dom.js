/** What the views share. Text goes in as text nodes, never as markup. */

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties = {}, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

const shownIn = new WeakMap();

/**
 * Gives `parent` one child for each key, and returns them by key. A child that stays is not touched,
 * so it keeps the focus and its place on the screen.
 */
export function showEach(parent, keys, make) {
  const before = shownIn.get(parent) ?? new Map();
  const shown = new Map([...keys].map((key) => [key, before.get(key) ?? make(key)]));
  for (const [key, child] of before) if (!shown.has(key)) child.remove();
  [...shown.values()].forEach((child, index) => {
    if (parent.children[index] !== child)
      parent.insertBefore(child, parent.children[index] ?? null);
  });
  shownIn.set(parent, shown);
  return shown;
}

export function download(blob, name) {
  const href = URL.createObjectURL(blob);
  element("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

export function sleep(ms, signal) {
  return new Promise((resolve, reject) => {
    signal?.throwIfAborted();
    signal?.addEventListener("abort", () => reject(signal.reason));
    setTimeout(resolve, ms);
  });
}

/** Tries `load` ever more patiently. Resolves with null if `node` goes, or the key is not enough. */
export async function untilDone(load, node) {
  for (let delayMs = 500; ; delayMs = Math.min(2 * delayMs, 8000)) {
    try {
      return await load();
    } catch ({ code }) {
      await sleep(delayMs);
      if (!node.isConnected || code === "forbidden") return null;
    }
  }
}

/** Isolated, so that a right-to-left label does not reorder the text around it. */
export const labelText = (label) => element("bdi", {}, label);

const hues = new Map();

export function labelColour(label) {
  if (label === "none") return "#64748b";
  // The golden angle keeps neighbouring labels far apart in hue.
  if (!hues.has(label)) hues.set(label, (200 + hues.size * 137.5) % 360);
  return `hsl(${hues.get(label)} 85% 72%)`;
}

export const themeColour = (name) =>
  getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);

/** A blank canvas at the screen's resolution, to draw on in CSS pixels. */
export function blank(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  const [columns, rows] = [width, height].map((size) => Math.round(size * devicePixelRatio));
  if (canvas.width !== columns || canvas.height !== rows) {
    Object.assign(canvas, { width: columns, height: rows });
  }
  const pen = canvas.getContext("2d");
  pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
  pen.clearRect(0, 0, width, height);
  pen.lineCap = pen.lineJoin = "round";
  return { pen, width, height };
}

export function polyline(pen, points, colour, width) {
  pen.beginPath();
  for (const [x, y] of points) pen.lineTo(x, y);
  pen.strokeStyle = colour;
  pen.lineWidth = width;
  pen.stroke();
}

export function dot(pen, [x, y], colour, radius) {
  pen.beginPath();
  pen.arc(x, y, radius, 0, 2 * Math.PI);
  pen.fillStyle = colour;
  pen.fill();
}
