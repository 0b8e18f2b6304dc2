"""A set of taught gestures, ready to be recognised."""

from collections.abc import Mapping, Sequence

from handcue.detector.options import DetectorOptions, among
from handcue.detector.taught import TaughtHead
from handcue.detector.vocabulary import Listening, Vocabulary
from handcue.errors import InputError
from handcue.runtime.bundle import Bundle
from handcue.teaching.curriculum import Curriculum
from handcue.teaching.example import Example, teachable


def shipped_labels(bundle: Bundle, labels: Sequence[str]) -> list[str]:
    """In the bundle's order. One that it lacks raises `InputError`."""
    return among(labels, bundle.manifest.every_label)


class TaughtSet:
    """Never changes, so threads and streams may share one. To change a set, build another.

    `examples` were prepared with `bundle`; those under the label `none` show movement to ignore.
    A `head` that was fitted on them before takes their place. `include` names labels of the bundle
    that the set has too, unless it teaches them itself.
    """

    def __init__(
        self,
        bundle: Bundle,
        examples: Mapping[str, Sequence[Example]],
        include: Sequence[str] = (),
        head: TaughtHead | None = None,
    ) -> None:
        teachable(bundle)
        self.bundle, known = bundle, shipped_labels(bundle, include)
        examples = {label: some for label, some in examples.items() if some}
        self.head = head or (Curriculum(bundle, examples).head() if examples else None)
        own = self.head.labels if self.head else ()
        self.include = tuple(label for label in known if label not in own)
        self.vocabulary = Vocabulary.of_set(bundle.manifest, self.head, self.include)
        self.labels = self.vocabulary.usual


def vocabulary_of(bundle: Bundle, taught: TaughtSet | None) -> Vocabulary:
    if taught and taught.bundle.manifest.sha256 != bundle.manifest.sha256:
        raise InputError("other_bundle", "This set was taught with another bundle.")
    return taught.vocabulary if taught else Vocabulary.of_bundle(bundle.manifest)


def listened_for(bundle: Bundle, options: DetectorOptions, taught: TaughtSet | None) -> Listening:
    """Among the bundle's labels or a `taught` set's. One that it lacks raises `InputError`."""
    vocabulary = vocabulary_of(bundle, taught)
    vocabulary.check(options)
    return vocabulary.listening(options)
