import json
import subprocess
import sys
from pathlib import Path

import pytest

from handcue.cli.client import Endpoint
from handcue.hands.synthetic import perform

CLIENT = Path(__file__).parent.parent / "client_examples" / "stream.py"
SCRIPT = ["swipe_right", "ok"]


@pytest.fixture
def run_client(server, tmp_path):
    file = tmp_path / "frames.jsonl"
    file.write_text("\n".join(map(json.dumps, perform(SCRIPT).frames())))

    def run(layout):
        command = [sys.executable, CLIENT, file, layout, Endpoint(server).socket_url]
        return subprocess.run(command, capture_output=True, text=True, timeout=60)

    return run


def test_the_python_client_prints_each_gesture(run_client):
    result = run_client("canonical")
    assert (result.returncode, result.stderr) == (0, "")
    assert [line.split()[0] for line in result.stdout.splitlines()] == SCRIPT


def test_the_python_client_passes_on_a_refusal(run_client):
    result = run_client("glove")
    assert result.returncode == 1
    assert "unknown layout" in result.stderr


def test_the_python_client_is_short_enough_to_copy():
    assert len(CLIENT.read_text().splitlines()) < 40
