"""The package as a user installs it: outside the checkout, with no torch."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
import zipfile
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import pytest

from handcue.hands.synthetic import perform

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parent.parent
# A git hook's variables would aim git at the checkout, and PYTHONPATH would hide a missing file.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("GIT_", "HANDCUE_", "PYTHONPATH"))
}
STARTUP_S = 180


def run(*command, cwd):
    result = subprocess.run(command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The working tree as a new git repository, without what git ignores."""
    folder = tmp_path_factory.mktemp("repository")
    listed = run(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT
    )
    for name in listed.split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    run("git", "init", cwd=folder)
    run("git", "add", ".", cwd=folder)
    author = ("-c", "user.name=test", "-c", "user.email=test@example.org")
    run("git", *author, "commit", "--no-gpg-sign", "-m", "Snapshot", cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(repository):
    """Built by way of the source distribution, so that is checked too."""
    run(sys.executable, "-m", "build", cwd=repository)
    return next((repository / "dist").glob("*.whl"))


@pytest.fixture(scope="module")
def venv(tmp_path_factory):
    """Shared, so that the dependencies are installed once."""
    folder = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", folder, cwd=folder)
    return folder


@contextmanager
def serving(handcue, cwd):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    environment = ENVIRONMENT | {"HANDCUE_PORT": str(port)}
    with subprocess.Popen([handcue, "serve"], cwd=cwd, env=environment) as process:
        try:
            deadline = time.monotonic() + STARTUP_S
            while not is_healthy(url):
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.2)
            yield url
        finally:
            process.kill()


def is_healthy(url):
    with suppress(httpx.TransportError):
        return httpx.get(f"{url}/healthz", trust_env=False).is_success
    return False


def test_the_wheel_holds_every_source_file_and_nothing_else(repository, wheel):
    names = run("git", "ls-files", "core", "cli", "exporters", "model", "server", cwd=repository)
    expected = {f"handcue/{name.removeprefix('core/')}" for name in names.splitlines()}
    with zipfile.ZipFile(wheel) as archive:
        assert {name for name in archive.namelist() if ".dist-info/" not in name} == expected


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_a_fresh_install_serves_and_recognises(origin, repository, wheel, venv, tmp_path):
    pip, handcue = venv / "bin/pip", venv / "bin/handcue"
    requirement = wheel if origin == "wheel" else f"git+{repository.as_uri()}"
    run(pip, "uninstall", "--yes", "handcue", cwd=tmp_path)
    run(pip, "install", "--no-compile", requirement, cwd=tmp_path)
    assert "torch" not in run(pip, "list", cwd=tmp_path).split()

    take = tmp_path / "take.json"
    take.write_text(json.dumps({"layout": "canonical", "frames": perform(["circle"]).frames()}))
    with serving(handcue, tmp_path) as url:
        printed = run(handcue, "replay", take, "--fast", "--json", "--url", url, cwd=tmp_path)
    events = [(event["type"], event["label"]) for event in map(json.loads, printed.splitlines())]
    assert events == [("gesture", "circle"), ("gesture_end", "circle")]
