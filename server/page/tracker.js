/** MediaPipe Hands: an image in, the protocol's `hands` out. */

import { fetchTrackerUrl } from "./api.js";
import { element } from "./dom.js";
import { Problem } from "./problem.js";

const SCRIPT_HASH = "sha384-oHwoZ9HyKv5ark5VOH+XWdbNfmhYtptAOBuV8plz6mAfXvTA6d8fULuYllWouEK2";
const LOAD_TIMEOUT_MS = 120_000;
// MediaPipe names the side as if the image were mirrored, and a camera's is not.
const REAL_SIDE = { Left: "right", Right: "left" };

let loading = null;

/** Resolves with `track(image)`, for unmirrored images. Loads once, unless that fails. */
export function loadTracker() {
  loading ??= load().catch((error) => {
    loading = null;
    throw error;
  });
  return loading;
}

async function load() {
  const useCpuInference = !hasGpu();
  const base = await fetchTrackerUrl();
  try {
    return await orFailure(start(base, useCpuInference));
  } catch (error) {
    console.error(error);
    throw new Problem(
      "The hand tracker did not load",
      `It comes from ${base}. Check the network and any content blocker, ` +
        "or work offline with: handcue serve --tracker-assets DIR",
    );
  }
}

async function start(base, useCpuInference) {
  if (!window.Hands) await loadScript(new URL("hands.js", base));
  const hands = new window.Hands({ locateFile: (name) => new URL(name, base).href });
  hands.setOptions({ maxNumHands: 2, modelComplexity: 1, selfieMode: false, useCpuInference });
  let results;
  hands.onResults((latest) => void (results = latest));
  const track = async (image) => {
    results = {};
    await hands.send({ image });
    return (results.multiHandLandmarks ?? []).map((landmarks, index) => ({
      side: REAL_SIDE[results.multiHandedness[index].label],
      joints: landmarks.map(({ x, y, z }) => [x, y, z].map((value) => +value.toFixed(5))),
    }));
  };
  // The first image is what loads the models.
  await track(element("canvas"));
  return track;
}

function loadScript(src) {
  return new Promise((onload, onerror) => {
    const checked = { integrity: SCRIPT_HASH, crossOrigin: "anonymous" };
    document.head.append(element("script", { ...checked, src, onload, onerror }));
  });
}

/** When one of its downloads fails, MediaPipe throws from a callback and never settles. */
function orFailure(promise) {
  const watch = new AbortController();
  const failure = new Promise((_, reject) => {
    addEventListener("error", reject, { signal: watch.signal });
    setTimeout(reject, LOAD_TIMEOUT_MS, new Error("The tracker timed out."));
  });
  return Promise.race([promise, failure]).finally(() => watch.abort());
}

/** Where WebGL is emulated, the networks run many times faster in WebAssembly. */
function hasGpu() {
  const canvas = element("canvas");
  const gl = canvas.getContext("webgl2") ?? canvas.getContext("webgl");
  if (!gl) {
    throw new Problem(
      "The hand tracker needs WebGL",
      "Turn on the browser's graphics acceleration.",
    );
  }
  const details = gl.getExtension("WEBGL_debug_renderer_info");
  const renderer = gl.getParameter(details?.UNMASKED_RENDERER_WEBGL ?? gl.RENDERER);
  return !/swiftshader|llvmpipe|software|basic render/i.test(renderer);
}
