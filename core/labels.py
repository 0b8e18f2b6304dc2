"""The gestures that handcue knows by name."""

MOVES = (
    "swipe_left",
    "swipe_right",
    "swipe_up",
    "swipe_down",
    "circle",
    "draw_v",
    "draw_x",
    "draw_plus",
)
FINGERS_AND_WRIST = ("tap", "pinch", "grab", "expand", "rotate_cw", "rotate_ccw")
BACK_AND_FORTH = ("wave", "deny", "knob")
_USUAL_POSES = ("one", "two", "three", "four", "ok", "menu", "thumbs_up", "thumbs_down")
LABELS = MOVES + FINGERS_AND_WRIST + BACK_AND_FORTH + _USUAL_POSES
# Silent until a client asks for them. A hand often rests in the first two.
ON_REQUEST = ("fist", "open_palm", "call", "rock", "love")
POSES = _USUAL_POSES + ON_REQUEST
# Two hands' swipes, apart and together. They are on request too, and no network knows of them.
PAIRED = SPREAD, SQUEEZE = ("spread", "squeeze")

# These last as long as the person likes, and still fire once.
HELD = BACK_AND_FORTH + POSES

# Many people count one with a raised thumb, so it says `one` to whoever does not want `thumbs_up`.
STAND_INS = {"thumbs_up": "one"}

# Which way each swipe goes, as x and y.
DIRECTIONS = {
    "swipe_left": (-1, 0),
    "swipe_right": (1, 0),
    "swipe_up": (0, 1),
    "swipe_down": (0, -1),
}

NONE = "none"

_MIRRORED = {
    "swipe_left": "swipe_right",
    "swipe_right": "swipe_left",
    "rotate_cw": "rotate_ccw",
    "rotate_ccw": "rotate_cw",
}


def mirrored(label: str) -> str:
    """What a gesture becomes in a mirror. A suffix, as in `swipe_left_2`, stays."""
    for name, twin in _MIRRORED.items():
        if label.startswith(name):
            return twin + label.removeprefix(name)
    return label
