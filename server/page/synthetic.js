/** The synthetic hand as a source of frames. Between performances no hand is in view. */

const FRAME_MS = 1000 / 30;
// Longer than the server bridges, so that the jump between two takes is not taken for a move.
const GAP_FRAMES = 15;
const SKIPPED_REST_FRAMES = 12;
const MAX_LAG_MS = 2000;

export class SyntheticHand {
  #take = null;
  #index = 0;
  #emptyFrames = GAP_FRAMES;

  /** Calls `onFrame(frame, take, index)` until `signal` aborts; `take` is null with no hand. */
  constructor(signal, onFrame) {
    let t = performance.now();
    // Frames are stamped on a steady clock, so a busy browser does not change the gesture.
    const timer = setInterval(() => {
      const now = performance.now();
      for (t = Math.max(t, now - MAX_LAG_MS); t <= now; t += FRAME_MS) {
        const { hands, take, index } = this.#advance();
        onFrame({ t: +t.toFixed(1), hands }, take, index);
      }
    }, FRAME_MS / 2);
    signal.addEventListener("abort", () => clearInterval(timer));
  }

  /** Replaces any performance under way. */
  perform(take) {
    this.#take = take;
    this.#index = SKIPPED_REST_FRAMES;
  }

  #advance() {
    const [take, index] = [this.#take, this.#index];
    const mustWait = index === SKIPPED_REST_FRAMES && this.#emptyFrames < GAP_FRAMES;
    if (!take || index === take.joints.length || mustWait) {
      this.#emptyFrames++;
      return { hands: [], take: null };
    }
    this.#emptyFrames = 0;
    this.#index++;
    return { hands: [{ id: 0, side: take.side, joints: take.joints[index] }], take, index };
  }
}
