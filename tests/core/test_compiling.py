"""The cache of compiled code, in a copy of the package that a test may change."""

import shutil
import sys
from pathlib import Path

import pytest

import handcue
from tests.support.processes import ENVIRONMENT, run

PROBE = """
import numpy as np
from handcue.compiling import compiled
from handcue.hands.clock import CLOCK, NEW_CLOCK, STRAY, read_clock

@compiled
def is_stray(clock):
    read_clock(clock, 0.0, False)
    return read_clock(clock, 500.0, True) == STRAY

print(is_stray(np.array([NEW_CLOCK], CLOCK)[0]))
"""
SCRIPT = "import sys; sys.stderr = sys.stdout; import handcue.hands.probe"


@pytest.fixture
def package(tmp_path):
    litter = shutil.ignore_patterns("__pycache__", "bundles")
    copy = shutil.copytree(Path(handcue.__file__).parent, tmp_path / "handcue", ignore=litter)
    (copy / "hands" / "probe.py").write_text(PROBE)
    return copy


def output(package, **variables):
    """The probe's answer, and whether it said that it was compiling."""
    environment = {name: v for name, v in ENVIRONMENT.items() if name != "NUMBA_CACHE_DIR"}
    printed = run(sys.executable, "-c", SCRIPT, cwd=package.parent, env=environment | variables)
    return printed.split()[-1], "Compiling" in printed


def test_a_change_in_another_file_is_compiled_in(package):
    assert [output(package), output(package)] == [("True", True), ("True", False)]
    frames = package / "hands" / "frames.py"
    frames.write_text(frames.read_text().replace("BRIDGE_MS = 400.0", "BRIDGE_MS = 4000.0"))
    assert output(package) == ("False", True)


def test_it_runs_where_nothing_can_be_written(package):
    # A file in a folder's place stops root too.
    (blocked := package / "hands" / "__pycache__").touch()
    home = {"HOME": str(blocked), "XDG_CACHE_HOME": str(blocked)}
    assert [output(package, **home), output(package, **home)] == [("True", True)] * 2


def test_an_application_can_compile_its_own_classes():
    from numba.experimental import jitclass

    @jitclass
    class Counter:
        n: int

        def __init__(self):
            self.n = 3

    assert handcue.Recognizer().push({"t": 0, "hands": []}) == []
    assert Counter().n == 3
