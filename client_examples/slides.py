"""Turn slides from a webcam: swipe left for the next, right for the one before.

It presses the arrow keys in the window that has the focus. Needs `pynput`, and what webcam.py does.
"""

from handcue_client import print_event, run
from pynput.keyboard import Controller, Key
from webcam import camera_arguments, watch

KEYS = {"swipe_left": Key.right, "swipe_right": Key.left}
keyboard = Controller()


def turn_slide(event):
    print_event(event)
    if event["type"] == "gesture":
        keyboard.tap(KEYS[event["label"]])


if __name__ == "__main__":
    run(lambda: watch(camera_arguments(__doc__), turn_slide, only=list(KEYS)))
