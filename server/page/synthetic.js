/** The synthetic hand as a source of frames. Between performances no hand is in view. */

const FPS = 30;
const FRAME_MS = 1000 / FPS;
// Longer than the server bridges, so that the jump between two takes is not taken for a move.
const GAP_FRAMES = 15;
const SKIPPED_REST_FRAMES = 12;
const MAX_LAG_MS = 2000;

/** A taught example's track at this hand's rate, with the rest that every take begins with. */
export function asTake({ fps, first, last, joints }) {
  const lead = 2 * SKIPPED_REST_FRAMES;
  const frameOf = (tick) => lead + Math.floor((tick * FPS) / fps);
  const frames = Array.from({ length: frameOf(joints.length - 1) + 1 }, (_, frame) => {
    const tick = (Math.max(0, frame - lead) * fps) / FPS;
    const [before, after] = [joints[Math.floor(tick)], joints.at(Math.ceil(tick)) ?? joints.at(-1)];
    return before.map((point, joint) =>
      point.map((value, axis) => value + (tick % 1) * (after[joint][axis] - value)),
    );
  });
  return { fps: FPS, first: frameOf(first), last: frameOf(last), joints: frames };
}

export class SyntheticHand {
  #take = null;
  #index = 0;
  #emptyFrames = GAP_FRAMES;
  #onOver = () => {};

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
    signal.addEventListener("abort", () => {
      clearInterval(timer);
      this.#onOver(false);
    });
  }

  /** Replaces any performance under way. Resolves with whether this one reached its end. */
  perform(take) {
    this.#take = take;
    this.#index = SKIPPED_REST_FRAMES;
    this.#onOver(false);
    return new Promise((resolve) => (this.#onOver = resolve));
  }

  #advance() {
    const [take, index] = [this.#take, this.#index];
    const mustWait = index === SKIPPED_REST_FRAMES && this.#emptyFrames < GAP_FRAMES;
    if (!take || index === take.joints.length || mustWait) {
      if (!mustWait) this.#onOver(true);
      this.#emptyFrames++;
      return { hands: [], take: null };
    }
    this.#emptyFrames = 0;
    this.#index++;
    const hands = [{ id: take.id ?? 0, side: take.side, joints: take.joints[index] }];
    if (take.other?.[index]) hands.push({ id: 1, side: "left", joints: take.other[index] });
    return { hands, take, index };
  }
}
