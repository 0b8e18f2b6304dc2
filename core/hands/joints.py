"""The canonical hand: 21 joints; x to the user's right, y up, z toward the user."""

N_JOINTS = 21
WRIST = 0
FINGERS = tuple(tuple(range(first, first + 4)) for first in range(1, N_JOINTS, 4))
TIPS = tuple(finger[-1] for finger in FINGERS)
KNUCKLES = tuple(finger[0] for finger in FINGERS[1:])
PALM = (WRIST, *KNUCKLES)
BONES = tuple(bone for finger in FINGERS for bone in zip((WRIST, *finger), finger, strict=False))
