"""The names of sets and labels: text in any script, in one spelling."""

import unicodedata

from handcue.errors import InputError

MAX_NAME_LENGTH = 100
# Controls, halves of surrogate pairs, and line breaks. Joiners stay: Persian and emoji need them.
_UNPRINTABLE_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
# These reorder the text that follows them; the last stands for bytes that were not UTF-8.
_UNPRINTABLE = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufffd")


def normalised(name: str) -> str:
    """An accent is the same whether it was typed with its letter or after it."""
    return unicodedata.normalize("NFC", name)


def set_name(name: str) -> str:
    return _checked(name, "A set's name", "/")


def label_name(name: str) -> str:
    return _checked(name, "A label", "/examples/")


def _checked(name: str, kind: str, separator: str) -> str:
    name = normalised(name)
    if fault := _fault_in(name, separator):
        raise InputError("bad_name", f"{kind} {fault}: {name[:MAX_NAME_LENGTH]!r}.")
    return name


def _fault_in(name: str, separator: str) -> str | None:
    if len(name) > MAX_NAME_LENGTH:
        return f"may have {MAX_NAME_LENGTH} characters, not {len(name)}"
    for character in name:
        if character in _UNPRINTABLE or unicodedata.category(character) in _UNPRINTABLE_CATEGORIES:
            return f"must be UTF-8 text with no control characters, and has U+{ord(character):04X}"
    if all(character.isspace() or unicodedata.category(character) == "Cf" for character in name):
        return "cannot be empty"
    if name != name.strip():
        return "cannot begin or end with a space"
    if name in (".", "..") or separator in name:
        return f"is part of a URL, so it cannot be '.' or '..', or hold {separator!r}"
    return None
