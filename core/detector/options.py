"""What a client listens for."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, WrapValidator
from pydantic_core import from_json

from handcue.errors import InputError

DEFAULT_SENSITIVITY = 0.5
_MINUTE_MS = 60_000


def _or_say(advice: str) -> WrapValidator:
    """pydantic would list how the value fails each of a union's types."""

    def validate(value: Any, handler: Any) -> Any:
        try:
            return handler(value)
        except ValidationError:
            raise ValueError(advice) from None

    return WrapValidator(validate)


_Share = Annotated[float, Field(ge=0, le=1)]
_Hold = Annotated[float, Field(ge=0, le=_MINUTE_MS)]


class Engage(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    label: str = Field(description="The gesture that wakes the stream.", examples=["open_palm"])
    idle_ms: float = Field(
        10_000, gt=0, le=24 * 60 * _MINUTE_MS, description="It sleeps after so long with nothing."
    )


class DetectorOptions(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    only: tuple[str, ...] | None = Field(
        None, description="Labels to report and score; other movement stays silent."
    )
    also: tuple[str, ...] = Field((), description="Labels to listen for beside the usual ones.")
    sensitivity: Annotated[
        _Share | dict[str, _Share],
        _or_say('give a number from 0 to 1, or one for each label, as {"ok": 0.7}'),
    ] = Field(DEFAULT_SENSITIVITY, description="Higher fires sooner and more often.")
    hold_ms: Annotated[
        _Hold | dict[str, _Hold] | None,
        _or_say(f'give milliseconds up to {_MINUTE_MS}, or some for each label, as {{"ok": 1000}}'),
    ] = Field(None, description="A held label fires once it has been held for so long.")
    cooldown_ms: float | None = Field(
        None, ge=0, le=60 * _MINUTE_MS, description="After a gesture, no other fires for so long."
    )
    engage: Annotated[
        Engage | None,
        _or_say(
            'give a `label`, and perhaps `idle_ms` from 1 to a day, as {"label": "open_palm", '
            '"idle_ms": 10000}'
        ),
    ] = Field(None, description="Nothing fires until a hand makes this gesture.")
    updates: bool = Field(False, description="For streams: adds `hand` and `pair` events.")


def check_labels(named: Iterable[str], labels: Sequence[str]) -> None:
    for label in named:
        if label not in labels:
            guesses = get_close_matches(label[:80], labels, n=1)
            hint = f" Did you mean {guesses[0]!r}?" if guesses else ""
            raise InputError(
                "unknown_label",
                f"No label {label[:80]!r} in this set.{hint} It has: {', '.join(labels)}.",
            )


def among(named: Sequence[str], labels: Sequence[str]) -> list[str]:
    """In the order of `labels`. One that is not among them raises `InputError`."""
    check_labels(named, labels)
    return [label for label in labels if label in named]


def from_text(name: str, text: str) -> Any:
    """An option as a command line, a query or a form gives it: as JSON, or else more briefly.

    `ok,two` is a list of labels, `ok=1000,two=500` an object, and `open_palm` a whole `engage`.
    """
    if text.lstrip().startswith(("{", "[")):
        try:
            return from_json(text)
        except ValueError as error:
            # A label may begin so too.
            if '"' in text:
                raise InputError("bad_option", f"`{name}` is not valid JSON: {error}.") from None
    parts = [part.strip() for part in text.split(",") if part.strip()]
    if name in ("only", "also"):
        return parts
    if name == "engage":
        return {"label": text.strip()}
    if "=" in text:
        return {key.strip(): value for key, _, value in (part.partition("=") for part in parts)}
    return text
