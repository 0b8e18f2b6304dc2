// Streams a WebXR session's hands, relative to the head, so that left stays the wearer's left
// wherever they stand and face.

// The heading trails the head, or a glance to the side would make a still hand seem to swipe.
const HEADING_LAG_MS = 1500;

/** `space` is a reference space with y up; `stream` is a Handcue started with layout `webxr`. */
export function streamHands(session, space, stream) {
  let heading, last;
  session.requestAnimationFrame(function onFrame(t, frame) {
    session.requestAnimationFrame(onFrame);
    const head = frame.getViewerPose(space)?.transform;
    const hands = [];
    if (head) {
      // From the head's x axis, which looking down at one's hands leaves level.
      const yaw = Math.atan2(-head.matrix[2], head.matrix[0]);
      heading ??= yaw;
      const behind = Math.atan2(Math.sin(yaw - heading), Math.cos(yaw - heading));
      heading += behind * (1 - Math.exp(((last ?? t) - t) / HEADING_LAG_MS));
      last = t;
      for (const { hand, handedness } of session.inputSources) {
        const poses = hand && [...hand.values()].map((joint) => frame.getJointPose(joint, space));
        if (!poses?.every(Boolean)) continue; // a controller, or a lost hand
        const joints = poses.map(({ transform }) => seenFrom(head, heading, transform.position));
        hands.push({ side: handedness === "none" ? null : handedness, joints });
      }
    }
    stream.send({ t, hands });
  });
}

function seenFrom({ position }, heading, point) {
  const [x, y, z] = ["x", "y", "z"].map((axis) => point[axis] - position[axis]);
  const [cos, sin] = [Math.cos(heading), Math.sin(heading)];
  return [x * cos - z * sin, y, x * sin + z * cos];
}
