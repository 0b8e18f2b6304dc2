"""A set's head is fitted once, by whoever changes the set, and kept in the store."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from handcue import InputError, Library, Recognizer, Recording, Source
from handcue.synthetic import perform
from handcue.teaching.curriculum import Curriculum
from tests.support.processes import CHECKOUT

FORMAT_1 = Path(__file__).parent / "format_1"
ATTEMPTS = perform(["swipe_left", "ok", "wave"], seed=9).frames()


@pytest.fixture
def fits(monkeypatch):
    made, real = [], Curriculum.head
    monkeypatch.setattr(Curriculum, "head", lambda self: made.append(self.labels) or real(self))
    return made


def takes(gesture):
    performed = [perform([gesture], seed=seed) for seed in range(2)]
    return [Recording.from_rate(Source.canonical(), take.joints, 30) for take in performed]


def n_heads(path):
    with closing(sqlite3.connect(path)) as database:
        return database.execute("SELECT count(*) FROM handcue_heads").fetchone()[0]


def test_neither_a_replica_nor_a_restart_fits_again(tmp_path, fits):
    url = f"sqlite:///{tmp_path}/sets.db"
    with Library(url) as writer, Library(url) as replica:
        writer.teach_many("mine", {"back": takes("swipe_left"), "fine": takes("ok")})
        writer.include("mine", ["wave"])
        expected = Recognizer(taught=writer["mine"]).detect(ATTEMPTS)
        assert [one.label for one in expected] == ["back", "fine", "wave"]
        assert Recognizer(taught=replica["mine"]).detect(ATTEMPTS) == expected
    with Library(url) as restarted:
        assert Recognizer(taught=restarted["mine"]).detect(ATTEMPTS) == expected
        restarted.delete("mine", "back")
    with Library(url) as restarted:
        assert restarted["mine"].labels == ("fine", "wave")
    assert fits == [("back", "fine"), ("fine",)]


def test_a_head_goes_with_the_last_example(tmp_path):
    with Library(f"sqlite:///{tmp_path}/sets.db") as library:
        for name in "ab":
            library.teach(name, "fine", takes("ok"))
        assert n_heads(tmp_path / "sets.db") == 2
        library.delete("a")
        library.delete("b", "fine")
    assert n_heads(tmp_path / "sets.db") == 0


def test_a_store_and_a_set_file_of_format_1_open_whole(tmp_path, fits):
    """Release 0.1.0 wrote both, from synthetic hands."""
    url = f"sqlite:///{shutil.copy(FORMAT_1 / 'sets.db', tmp_path)}"
    exported = (FORMAT_1 / "mine.handcue.json").read_bytes()
    for _ in range(2):
        with Library(url) as library:
            assert json.loads(library.export("mine")) == json.loads(exported)
            library["mine"]
    assert len(fits) == 1
    with Library(url) as library:
        library.import_("copy", exported)
        for name in ("mine", "copy"):
            found = Recognizer(taught=library[name]).detect(ATTEMPTS)
            assert [one.label for one in found] == ["back", "fine", "wave"]


def test_a_set_of_only_none_and_included_labels_is_stored(tmp_path):
    with Library(f"sqlite:///{tmp_path}/sets.db") as library:
        library.include("mine", ["ok", "wave"])
        assert library.teach("mine", "none", takes("wave")).confused_with == ("wave",)
        assert [one.label for one in Recognizer(taught=library["mine"]).detect(ATTEMPTS)] == ["ok"]


def test_a_set_serves_any_copy_of_its_bundle_and_no_other(tmp_path):
    with Library(f"sqlite:///{tmp_path}/sets.db") as library:
        with pytest.raises(InputError, match="one label or more"):
            library.teach_many("mine", {})
        assert not library.outlines
        library.teach("mine", "flick", takes("swipe_left"))
        (recognizer := Recognizer()).use(taught := library["mine"])
    assert recognizer.push_many(ATTEMPTS)[0].label == "flick"
    with pytest.raises(InputError, match="another bundle"):
        Recognizer(model=CHECKOUT / "benchmarks/models/shrec21").use(taught)
