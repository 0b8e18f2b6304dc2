"""The named gestures.

Textbook forms follow the training recordings of SHREC'17, '21 and '22; the others are what people
also do. Paths and turns are as the person sees them, with either hand.
"""

import numpy as np

from handcue.synthetic.gesture import Form, Forms, Gesture, Key, Range, Vector, mirrored, vector
from handcue.synthetic.poses import ONE_WITH_THE_THUMB, POSES
from handcue.synthetic.shapes import (
    AHEAD,
    BEAK,
    CALIPER,
    CLAW,
    DIAL,
    EASY_FLAT,
    EDGE_ON,
    FIST,
    FRONTAL,
    LEVEL,
    LOOSE_FIST,
    OPEN,
    PINCHED,
    POINT,
    RAISED,
    SPLAYED,
    TO_CAMERA,
    TWO_POINT,
    Facing,
    Shape,
)
from handcue.synthetic.swipes import SWIPES

DRAWING = (POINT, POINT, POINT, Shape("|eee", "beside"), TWO_POINT, OPEN, EASY_FLAT)
ELBOW = -1.4


def _drawing(seconds: float, *paths: tuple[tuple[float, float], ...], blend: float = 0.2) -> Forms:
    """One form for each order of strokes. The first path is the usual one."""
    forms = tuple(
        Form(
            DRAWING,
            (AHEAD, *FRONTAL),
            tuple(Key((x, y, 0)) for x, y in path),
            seconds=Range(0.38 * seconds, seconds, 1.5 * seconds),
            size=Range(0.55, 1.05, 1.9),
            sweep=Range(0, 28, 50),
            blend=blend,
        )
        for path in paths
    )
    return forms[0], *forms


def _circle(start: float, degrees: float) -> tuple[tuple[float, float], ...]:
    angles = np.radians(np.linspace(start, start + degrees, 13))
    return tuple(zip((np.cos(angles) / 2).tolist(), (np.sin(angles) / 2).tolist(), strict=True))


def _shake(shapes: tuple[Shape, ...], size: Range, sweep: Range) -> Forms:
    form = Form(
        shapes,
        (Facing(70, 8, 18), TO_CAMERA, TO_CAMERA, RAISED, AHEAD),
        (Key((-0.5, 0, 0)), Key((0.5, 0, 0)), Key((-0.5, 0, 0))),
        seconds=Range(0.28, 0.6, 0.85),
        size=size,
        sweep=sweep,
        passes=Range(1.6, 3, 5.4),
        linger=Range(0, 0, 0.1),
        blend=0.25,
    )
    return form, form.mirrored()


def _twist(degrees: float, rise: float = 0.2) -> Vector:
    """Clockwise about a forearm that points ahead and up."""
    return vector(degrees * np.array([0, rise, -1]) / np.hypot(rise, 1))


def _rotations() -> Forms:
    """Clockwise: a dial turned with the fingertips, an upright hand tipped, a flat hand rolled."""
    dial = Form(
        (DIAL, CLAW, CALIPER, OPEN, POINT, Shape("cc@@", "opposed", 0.7)),
        (RAISED, TO_CAMERA, AHEAD),
        (Key(turn=_twist(-22)), Key(turn=_twist(68))),
        seconds=Range(0.35, 0.8, 1.3),
        turning=Range(0.75, 1, 1.4),
        linger=Range(0.1, 0.3, 0.9),
        pivot=0.35,
    )
    tipped = (Key(turn=_twist(-8, 0)), Key(turn=_twist(72, 0)))
    rolled = (Key(turn=_twist(-40, 0)), Key(turn=_twist(50, 0)))
    return (
        dial,
        dial,
        dial._replace(keys=(Key(), Key(turn=_twist(85, 0.5))), facings=(Facing(45, 0, 70),)),
        dial._replace(keys=tipped, facings=(TO_CAMERA, RAISED), pivot=0.45),
        dial._replace(keys=rolled, facings=(Facing(12, 5, 45),), shapes=(CLAW, OPEN), pivot=0.2),
    )


def _closing(starts: tuple[Shape, ...], end: Shape, reach: Vector = (0, 0, 0)) -> Form:
    """The fingers change shape while the hand moves by `reach`."""
    return Form(
        starts,
        (*FRONTAL, EDGE_ON),
        (Key(), Key(reach, shape=end)),
        seconds=Range(0.18, 0.45, 0.7),
        size=Range(0, 0.7, 1.4),
        linger=Range(0.1, 0.4, 1.3),
    )


def _and_open(closing: Form) -> Form:
    """The hand opens again as quickly as it closed."""
    return closing._replace(seconds=Range(0.2, 0.4, 0.9), retrace=Range(0.6, 1.1, 2))


def _fetch(starts: tuple[Shape, ...], end: Shape) -> Form:
    """Reach out, close the fingers on something, and bring it back."""
    reach = (-0.2, 0.3, -1)
    keys = (Key(), Key(reach), Key(reach, (-15, 0, 0), end, 0.7), Key((0, 0, -0.2), (-8, 0, 0)))
    return _closing(starts, end)._replace(keys=keys, seconds=Range(0.8, 1.4, 2.0), blend=0.45)


def _taps() -> Forms:
    poke = Form(
        (POINT, POINT, POINT, TWO_POINT, EASY_FLAT, OPEN),
        (Facing(75, 10, 15), RAISED, AHEAD),
        (Key(), Key((-0.1, -0.1, -1), (-35, 0, 0)), Key((0, 0, -0.15), time=1.2)),
        seconds=Range(0.35, 0.7, 1.1),
        size=Range(0.1, 0.35, 1.0),
        turning=Range(0.6, 1, 1.5),
        linger=Range(0, 0.05, 0.15),
    )
    click = (Key(), Key((0, 0, -0.3), (-12, 0, 0), Shape("/@@@", "over")), Key(shape=POINT))
    press = (Key(), Key((0, -0.6, -0.3), (-25, 0, 0)), Key(time=1.2))
    forms = (
        poke,
        poke,
        poke._replace(
            keys=(Key(), Key((-0.1, -0.2, -1), (-40, 0, 0)), Key((0, 0, -0.4), (-8, 0, 0)))
        ),
        poke._replace(keys=click, shapes=(POINT,), facings=(*poke.facings, *LEVEL)),
        poke._replace(keys=press, shapes=(POINT, POINT, TWO_POINT), facings=LEVEL),
    )
    jab = poke._replace(
        keys=(Key(), Key((0, 0, -1), (-8, 0, 0)), Key((0, 0, -0.1))),
        shapes=(POINT,),
        facings=(*LEVEL, AHEAD),
        size=Range(0.25, 0.45, 0.9),
    )
    # The index finger alone, as on a key.
    key = poke._replace(
        keys=(Key(), Key((0, -0.3, 0), (-12, 0, 0), Shape("/|||", "out")), Key(shape=OPEN)),
        shapes=(OPEN,),
        facings=(*LEVEL, RAISED),
    )
    quick = (form._replace(seconds=Range(0.22, 0.36, 0.55)) for form in (*forms, jab, key))
    return (*forms, jab, *quick)


def _knobs() -> Forms:
    form = Form(
        (
            DIAL,
            CLAW,
            Shape("ccee", "opposed", 0.8),
            Shape("((((", "opposed", 1.0),
            Shape("|((c", "opposed", 1.0),
        ),
        (Facing(48, 8, 30), RAISED, Facing(20, 8, 30)),
        (Key(turn=_twist(-32)), Key(turn=_twist(36)), Key(turn=_twist(-32))),
        seconds=Range(0.4, 0.9, 1.3),
        turning=Range(0.65, 1, 1.5),
        passes=Range(1.6, 2.6, 4.4),
        linger=Range(0, 0, 0.1),
        pivot=0.15,
        blend=0.25,
    )
    return form, form, form.mirrored()


_WIDE = (OPEN, SPLAYED, EASY_FLAT)
_APART = (Shape("|@@@", "opposed"), Shape("|eee", "out"), CALIPER)

_FORMS: dict[str, Forms] = {
    **SWIPES,
    "circle": _drawing(
        2.0,
        *(_circle(start, way) for start in (180, 90, -90, 20) for way in (-390, 380)),
        blend=2.0,
    ),
    "draw_v": _drawing(1.2, ((0, 1), (0.5, 0), (1, 1)), ((1, 1), (0.5, 0), (0, 1))),
    "draw_x": _drawing(
        1.8,
        ((0, 1), (1, 0), (0, 0), (1, 1)),
        ((0, 1), (1, 0), (1, 1), (0, 0)),
        ((1, 1), (0, 0), (0, 1), (1, 0)),
        ((1, 1), (0, 0), (1, 0), (0, 1)),
    ),
    "draw_plus": _drawing(
        2.0,
        ((0, 0.6), (0, -0.6), (-0.65, 0), (0.65, 0)),
        ((0, 0.6), (0, -0.6), (0, 0), (-0.65, 0), (0.65, 0)),
        ((0, 0.6), (0, -0.6), (0.65, 0), (-0.65, 0)),
        ((-0.65, 0), (0.65, 0), (0, 0.6), (0, -0.6)),
    ),
    "tap": _taps(),
    "pinch": (
        _closing(_APART, PINCHED, (0, -0.1, -0.25)),
        _closing(_APART, Shape("oeee", "index"), (0, 0, -0.1)),
        _fetch(_APART, PINCHED),
        _and_open(_closing(_APART, PINCHED)),
        _closing((Shape("||||", "opposed"), OPEN), BEAK),
        _closing((Shape("|(cc", "out"), OPEN, CLAW), Shape("occe", "index"), (0, 0, -0.2)),
        _closing((Shape("|(((", "opposed"),), Shape("o(cc", "index"))._replace(
            linger=Range(0, 0.1, 0.25),  # any longer and it would be `ok`
        ),
    ),
    "grab": (
        _closing(_WIDE, FIST, (0, -0.1, -0.5)),
        _closing(_WIDE, FIST),
        *(_and_open(_closing(_WIDE, end)) for end in (FIST, FIST, LOOSE_FIST)),
        _closing(_WIDE, Shape("eeee", "beside", 0.2), (0, -0.2, 0.2)),
        _closing(_WIDE, Shape("@@@@", "beside", 0.1), (0, -0.1, 0.5)),
        _fetch(_WIDE, FIST),
        _fetch(_WIDE, Shape("eeee", "over", 0.2)),
    ),
    "expand": tuple(
        _closing(starts, end, (0, 0.05, -0.2))._replace(seconds=Range(0.15, 0.35, 0.55))
        for starts, end in (
            ((FIST, BEAK, LOOSE_FIST), SPLAYED),
            ((BEAK, FIST), SPLAYED),
            ((PINCHED,), Shape("|@@@", "out")),
        )
    ),
    "rotate_cw": _rotations(),
    "rotate_ccw": mirrored(_rotations()),
    "wave": (
        *_shake(_WIDE, Range(0.1, 0.4, 1.0), Range(25, 38, 65)),
        _shake(_WIDE, Range(0.02, 0.05, 0.1), Range(14, 22, 36))[0]._replace(
            pivot=ELBOW,
        ),
    ),
    "deny": _shake((POINT, Shape("|eee", "over")), Range(0.02, 0.2, 0.45), Range(19, 34, 55)),
    "knob": _knobs(),
    **POSES,
}

GESTURES = {label: Gesture(label, forms) for label, forms in _FORMS.items()}


def _leisurely(label: str, facing: Facing, roll: float) -> Gesture:
    """A second or more for each to and fro, while the forearm rolls by so many degrees each way."""
    form = GESTURES[label].forms[0]
    keys = tuple(key._replace(turn=_twist(2 * roll * key.at[0], 0.6)) for key in form.keys)
    slow = form._replace(facings=(facing,), keys=keys, seconds=Range(0.7, 1.15, 1.7))
    return Gesture(label, (slow._replace(size=Range(0, 0.2, 0.6), sweep=Range(12, 28, 50)),))


LEISURELY = (
    *(_leisurely("wave", facing, 0) for facing in (TO_CAMERA, RAISED)),
    *(_leisurely("wave", facing, 18) for facing in (TO_CAMERA, RAISED)),
    _leisurely("deny", TO_CAMERA, 0),
    _leisurely("deny", RAISED, 12),
)

# SHREC'21 and '22 count from the thumb, so their `one` is a raised thumb and not the index finger.
# It has a name of its own because no model can tell it from `thumbs_up`.
GESTURES["one_thumb"] = Gesture("one", ONE_WITH_THE_THUMB)
