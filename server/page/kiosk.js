/**
 * A kiosk that is run by hand, built on the public events alone. To use it in a page of your own:
 *
 *   const stream = new Handcue(url).start({ layout: "leap", ...OPTIONS });
 *   runKiosk(stream, document.querySelector("#kiosk"));   // and send it frames
 */

export const OPTIONS = {
  engage: { label: "open_palm", idle_ms: 15_000 },
  only: ["swipe_left", "swipe_right", "thumbs_up"],
  hold_ms: { open_palm: 700, thumbs_up: 1000 },
  cooldown_ms: 400,
  updates: true,
};

const PICTURES = ["Dawn", "Lagoon", "Meadow", "Dusk", "Glacier"];
const MARKUP = `
  <figure><div class="picture"></div><figcaption></figcaption></figure>
  <label>Brightness <input type="range" min="0" max="100" value="50"></label>
  <p role="status"></p>
  <div class="ring" role="progressbar" aria-label="Hold" aria-valuemax="1"></div>`;
const ASLEEP = "Hold up an open palm to begin.";
const AWAKE = "Swipe to browse. Pinch and drag; with both hands, zoom. Hold a thumb up to choose.";
// The slider's length, and the hand's range across the screen, in hand lengths.
const SLIDER_TRAVEL = 2;
const POINTER_TRAVEL = 3;

const clamp = (value, low, high) => Math.min(high, Math.max(low, value));

/** `screenAxes` turn the source's x and y to right and down: [-1, 1] for an unmirrored camera. */
export function runKiosk(stream, root, screenAxes = [1, -1]) {
  root.innerHTML = MARKUP;
  const [slider, ring] = [root.querySelector("input"), root.querySelector(".ring")];
  const say = (text) => (root.querySelector("p").textContent = text);
  const style = (name, value) => root.style.setProperty(`--${name}`, value);
  let [picture, zoom] = [0, 1];
  // Where things were when the hand woke the kiosk, when it closed, and when the other did.
  let [origin, dragFrom, zoomFrom] = [null, null, null];

  function draw() {
    root.classList.toggle("awake", Boolean(stream.engaged));
    root.querySelector("figcaption").textContent =
      `${PICTURES[picture]} · ${picture + 1} of ${PICTURES.length} · ${zoom.toFixed(1)}×`;
    style("picture", picture);
    style("zoom", zoom);
    style("brightness", 0.5 + slider.value / 100);
  }

  function showHold(holding) {
    ring.ariaValueNow = holding?.progress ?? 0;
    style("progress", ring.ariaValueNow);
  }

  stream.on("engaged", () => {
    say(AWAKE);
    draw();
  });

  stream.on("disengaged", () => {
    origin = dragFrom = zoomFrom = null;
    say(ASLEEP);
    showHold(null);
    draw();
  });

  stream.on("gesture", ({ label }) => {
    if (label === "thumbs_up") return say(`You chose ${PICTURES[picture]}.`);
    if (dragFrom !== null) return; // a quick drag looks like a swipe
    const step = label === "swipe_left" ? 1 : -1;
    picture = (picture + step + PICTURES.length) % PICTURES.length;
    zoom = 1;
    draw();
  });

  stream.on("hand", ({ pointer, size, pinched, drag, holding }) => {
    // Before anyone wakes it, every hand in view is reported.
    if (holding || stream.engaged || ring.ariaValueNow > 0) showHold(holding);
    if (!stream.engaged) return;
    origin ??= pointer;
    ["x", "y"].forEach((name, axis) => {
      const travel = (screenAxes[axis] * (pointer[axis] - origin[axis])) / size;
      style(name, clamp(0.5 + travel / POINTER_TRAVEL, 0.05, 0.95));
    });
    if (pinched) {
      dragFrom ??= slider.valueAsNumber;
      const dragged = zoomFrom === null ? (100 * drag.travel[0]) / SLIDER_TRAVEL : 0;
      slider.value = dragFrom + dragged;
    } else if (!drag) {
      dragFrom = zoomFrom = null;
    }
    ring.classList.toggle("closed", Boolean(drag));
    draw();
  });

  let pairAt = 0;
  stream.on("pair", ({ t, scale }) => {
    if (!stream.engaged) return;
    // `scale` starts again at 1 whenever the second hand closes anew.
    if (zoomFrom === null || (scale === 1 && t - pairAt > 100)) zoomFrom = zoom;
    [zoom, pairAt] = [clamp(zoomFrom * scale, 1, 4), t];
    draw();
  });

  slider.oninput = draw;
  say(ASLEEP);
  draw();
}
