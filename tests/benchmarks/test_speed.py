"""The speed benchmarks run, on synthetic hands. Nothing here depends on how fast."""

import os
import re
import subprocess
import sys

import pytest

from tests.support.processes import CHECKOUT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="pins processes to cores")


def table_of(module, folder, *arguments):
    """Each row's cells, by its first."""
    command = [sys.executable, "-m", module, "--quick", *arguments]
    env = os.environ | {"HANDCUE_DATASETS": str(folder)}
    result = subprocess.run(
        command, capture_output=True, text=True, timeout=300, env=env, cwd=CHECKOUT
    )
    assert result.returncode == 0, result.stderr
    assert "Replaying synthetic hands" in result.stdout
    lines = [line for line in result.stdout.splitlines() if line.startswith("|")]
    head, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]] for line in lines)
    assert {len(row) for row in rows} == {len(head)}
    return {first: others for first, *others in rows}


def test_the_speed_table_and_its_plot(tmp_path):
    plot, parts = tmp_path / "latency.png", ["cost", "latency", "recognition", "kernel", "rest"]
    parts += ["interference", "first_start"]
    table = table_of("benchmarks.speed", tmp_path, "--plot", plot, "--only", *parts)
    for subject in ("binary frame", "JSON frame", "p99", "large DD-Net", "eager", "/v1/detect"):
        assert any(subject in what for what in table)
    for measured, *_ in table.values():
        assert re.fullmatch(r"[\d.,]+(×| ms|× less)", measured)
    assert plot.read_bytes().startswith(b"\x89PNG")


def test_the_table_of_features(tmp_path):
    table = table_of(
        "benchmarks.speed.features", tmp_path, "--only", "library", "socket", "training"
    )
    assert table["socket: raw Leap frames"][0] == "900 and 1,800 frames"
    assert table["library: classify"][0] == "60 and 120 frames"
