/** The webcam as a source of frames. Its images go to the tracker and nowhere else. */

import { Problem } from "./problem.js";
import { loadTracker } from "./tracker.js";

const VIDEO = { facingMode: "user", width: 640, height: 480, frameRate: 30 };
const REFUSALS = {
  NotAllowedError: ["Camera access was refused", "Allow it in the address bar, then try again."],
  NotFoundError: ["No camera was found", "Plug one in, or use the synthetic hand."],
  NotReadableError: ["The camera is busy", "Close the program that is using it, then try again."],
};

/**
 * Runs until `signal` aborts, or throws a `Problem`. Calls `onProgress(title, text)` while it gets
 * ready, `onSource(fields)` before the first frame of each image size, and `onFrame(frame)`.
 */
export async function runCamera(video, signal, { onProgress, onSource, onFrame }) {
  onProgress("Waiting for the camera", "Your browser may ask for permission.");
  const media = await openCamera();
  const [feed] = media.getVideoTracks();
  const unplugged = new AbortController();
  feed.onended = () =>
    unplugged.abort(new Problem("The camera stopped", "Is it still plugged in?"));
  const interruption = AbortSignal.any([signal, unplugged.signal]);
  const unlessInterrupted = (promise) =>
    new Promise((resolve, reject) => {
      interruption.onabort = () => reject(interruption.reason);
      promise.then(resolve, reject);
      interruption.throwIfAborted();
    });
  try {
    signal.throwIfAborted();
    onProgress("Loading the hand tracker", "About 16 MB, the first time only.");
    const track = await unlessInterrupted(loadTracker());
    video.srcObject = media;
    await unlessInterrupted(video.play());
    let size = [];
    for (;;) {
      const now = await unlessInterrupted(new Promise((go) => video.requestVideoFrameCallback(go)));
      // Turning a phone changes the size.
      if (size[0] !== video.videoWidth || size[1] !== video.videoHeight) {
        size = [video.videoWidth, video.videoHeight];
        onSource({ layout: "mediapipe", mirrored: false, image_size: size });
      }
      const hands = await unlessInterrupted(track(video));
      onFrame({ t: +now.toFixed(1), hands });
    }
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    feed.stop();
    if (video.srcObject === media) video.srcObject = null;
  }
}

async function openCamera() {
  if (!isSecureContext) {
    throw new Problem(
      "The camera needs a secure page",
      `Browsers do not offer it to ${location.origin}. Open this page on localhost, or over HTTPS.`,
    );
  }
  try {
    return await navigator.mediaDevices.getUserMedia({ video: VIDEO });
  } catch (error) {
    throw new Problem(...(REFUSALS[error.name] ?? ["The camera did not start", error.message]));
  }
}
