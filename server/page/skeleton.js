/** Draws hands of 21 joints. */

import { dot, polyline } from "./dom.js";

const PALM = [0, 1, 5, 9, 13, 17, 0];
const FINGERS = [1, 5, 9, 13, 17].map((base) => [base, base + 1, base + 2, base + 3]);
const FINGER_COLOURS = ["#fbbf24", "#5eead4", "#7dd3fc", "#a5b4fc", "#f0abfc"];
const INDEX_TIP = 8;
const TRAIL_FRAMES = 75;
// Seen from a little above, so that fingers that point ahead keep some length.
const TILT = 0.45;

/** `points` are 21 of [x, y] in pixels. */
export function drawHand(pen, points, thickness) {
  const chain = (joints) => joints.map((joint) => points[joint]);
  polyline(pen, chain(PALM), "#cbd5e1", thickness * 0.7);
  pen.fillStyle = "#cbd5e126";
  pen.fill();
  for (const finger of [4, 3, 2, 1, 0]) {
    polyline(pen, chain(FINGERS[finger]), FINGER_COLOURS[finger], thickness);
  }
  if (thickness > 3) for (const point of points) dot(pen, point, "#f8fafc", thickness * 0.62);
}

/** One frame of a synthetic take as its performer sees it, with the fingertip's path so far. */
export function drawTake({ pen, width, height }, take, index, [from, to], margin) {
  const { centre, size } = bounds(take, from, to);
  const scale = Math.min(width / size[0], height / size[1]) * (1 - 2 * margin);
  const place = (joint) => {
    const [x, y] = project(joint);
    return [width / 2 + (x - centre[0]) * scale, height / 2 + (y - centre[1]) * scale];
  };
  const thickness = Math.max(2, Math.min(8, scale * 0.005));
  const trailFrom = Math.max(take.first, index - TRAIL_FRAMES);
  const path = take.joints.slice(trailFrom, Math.min(index, take.last) + 1);
  polyline(
    pen,
    path.map((joints) => place(joints[INDEX_TIP])),
    "#5eead459",
    thickness * 0.8,
  );
  for (const joints of [take.joints[index], take.other?.[index]]) {
    if (joints) drawHand(pen, joints.map(place), thickness);
  }
}

const project = ([x, y, z]) => [x, z * Math.sin(TILT) - y * Math.cos(TILT)];

const knownBounds = new WeakMap();

function bounds(take, from, to) {
  if (!knownBounds.has(take)) knownBounds.set(take, {});
  const frames = () => [take.joints, take.other ?? []].flatMap((x) => x.slice(from, to + 1));
  return (knownBounds.get(take)[`${from}-${to}`] ??= measure(frames().filter(Boolean)));
}

function measure(frames) {
  const points = frames.flat().map(project);
  const axes = [0, 1].map((axis) => points.map((point) => point[axis]));
  const ranges = axes.map((values) => [Math.min(...values), Math.max(...values)]);
  return {
    centre: ranges.map(([low, high]) => (low + high) / 2),
    size: ranges.map(([low, high]) => high - low),
  };
}
