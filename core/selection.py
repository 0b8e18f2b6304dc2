"""A set's name with the options to listen by, as a stream's `start` and `configure` give them."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Self

from pydantic import Field, field_validator

from handcue.detector.options import DetectorOptions, Engage
from handcue.errors import validated
from handcue.hands.recording import Recording
from handcue.recordings.faults import blaming
from handcue.store.names import normalised


class Selection(DetectorOptions):
    gestures: str = Field("default", description="The set to listen for.")

    @field_validator("gestures")
    @classmethod
    def _in_one_spelling(cls, name: str) -> str:
        return normalised(name)

    @field_validator("only", "also")
    @classmethod
    def _each_in_one_spelling(cls, labels: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return labels and tuple(map(normalised, labels))

    @field_validator("sensitivity", "hold_ms")
    @classmethod
    def _keys_in_one_spelling(cls, given: Any) -> Any:
        return {normalised(x): given[x] for x in given} if isinstance(given, dict) else given

    @field_validator("engage")
    @classmethod
    def _label_in_one_spelling(cls, engage: Engage | None) -> Engage | None:
        return engage and engage.model_copy(update={"label": normalised(engage.label)})

    @property
    def given(self) -> dict[str, Any]:
        """The fields that were not left out."""
        return {x: getattr(self, x) for x in self.model_fields_set & Selection.model_fields.keys()}

    def changed(self, request: "Selection") -> Self:
        """What `request` leaves out stays, but a change of set clears what named its labels."""
        changes = request.given
        if changes.get("gestures", self.gestures) != self.gestures:
            by_label = [x for x in ("sensitivity", "hold_ms") if isinstance(getattr(self, x), dict)]
            cleared = {x: Selection.model_fields[x].default for x in ("only", "also", *by_label)}
            changes = cleared | changes
        return self.model_copy(update=changes)


class Passage(NamedTuple):
    """From the frame number `first` on, a recording is played with this `selection`."""

    first: int
    selection: Selection


def passages(recording: Recording, given: Mapping[str, Any] = {}) -> Sequence[Passage]:
    """As the recording's own `start` and `configure` lines have it. The fields `given` win."""
    own, overrides = Selection(), validated(Selection, given)
    by_first = {0: own.changed(overrides)}
    for first, fields in recording.settings:
        with blaming(f"The recording's options at frame {first}"):
            known = {name: fields[name] for name in Selection.model_fields if name in fields}
            own = own.changed(validated(Selection, known))
        by_first[first] = own.changed(overrides)
    return [Passage(*item) for item in by_first.items()]
