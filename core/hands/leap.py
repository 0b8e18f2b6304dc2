"""The Leap service's own JSON messages, as frames of the protocol."""

from typing import Any

from handcue.errors import InputError

# The thumb's metacarpal has no length here, so all five fingers use the same four fields.
_FINGER_FIELDS = ("mcpPosition", "pipPosition", "dipPosition", "btipPosition")


def is_notice(message: Any) -> bool:
    """The service's greeting, or its word on a device: neither is a frame, nor a fault."""
    return (
        isinstance(message, dict)
        and "hands" not in message
        and not message.keys().isdisjoint(("version", "serviceVersion", "event"))
    )


def is_leap_frame(message: Any) -> bool:
    """The Leap service has a `t` of its own: a translation, where ours is a number."""
    return (
        isinstance(message, dict)
        and "timestamp" in message
        and not isinstance(message.get("t"), int | float)
    )


def from_leap(frame: dict[str, Any]) -> dict[str, Any]:
    """A hand that lacks a finger counts as lost."""
    try:
        fingers = {(one["handId"], one.get("type")): one for one in frame["pointables"]}
        hands = []
        for hand in frame["hands"]:
            found = [fingers.get((hand["id"], kind)) for kind in range(5)]
            joints = [finger[field] for finger in found if finger for field in _FINGER_FIELDS]
            if all(found):
                side = hand.get("type")
                hands.append({"id": hand["id"], "side": side, "joints": [hand["wrist"], *joints]})
        return {"t": frame["timestamp"] / 1000, "hands": hands}
    except (KeyError, TypeError, AttributeError, OverflowError) as error:
        cause = f"lacks {error}" if isinstance(error, KeyError) else "has a field of the wrong type"
        raise InputError(
            "bad_frame", f"This Leap frame {cause}. Forward the frames of /v6.json untouched."
        ) from None
