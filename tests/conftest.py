import os
import subprocess
from importlib.util import find_spec
from pathlib import Path
from zipfile import ZipFile

import pytest


@pytest.fixture(scope="session")
def datasets():
    """The folder of the real recordings."""
    folder = os.environ.get("HANDCUE_DATASETS")
    if not folder:
        pytest.skip("needs the recordings: set HANDCUE_DATASETS to their folder")
    if not Path(folder).is_dir():
        pytest.fail(f"HANDCUE_DATASETS is {folder}, which is not a folder")
    return Path(folder)


@pytest.fixture(scope="session")
def samples():
    """The folder of the sensors' sample files and videos."""
    if not (folder := os.environ.get("HANDCUE_SAMPLES")):
        pytest.skip("needs the sensors' sample files: set HANDCUE_SAMPLES to their folder")
    return Path(folder)


@pytest.fixture(scope="session", autouse=True)
def scratch_store(tmp_path_factory):
    """Keeps every test, and every process that one starts, out of the user's own store."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HANDCUE_STORE", f"sqlite:///{tmp_path_factory.mktemp('store')}/sets.db")
        yield


@pytest.fixture(scope="session")
def postgres():
    """A real PostgreSQL, of this run's own."""
    from tests.support.postgres import running_postgres

    with running_postgres() as server:
        yield server


@pytest.fixture(scope="session")
def server():
    """The base URL, `http://127.0.0.1:PORT`, of a real server with the shipped bundle."""
    from handcue.server.run import background_server

    with background_server() as url:
        yield url


@pytest.fixture(scope="session")
def hand_model(tmp_path_factory):
    """A `.task` file is a zip of two networks, and an old wheel of MediaPipe holds both."""
    wheels = os.environ.get("HANDCUE_MEDIAPIPE_WHEEL")
    if not wheels:
        pytest.skip("needs a hand model: set HANDCUE_MEDIAPIPE_WHEEL, as docs/sensors.md shows")
    (path,) = Path(wheels).glob("mediapipe-*.whl")
    model = tmp_path_factory.mktemp("tracker") / "hand_landmarker.task"
    with ZipFile(path) as wheel, ZipFile(model, "w") as task:
        for name, old in [("detector", "palm_detection"), ("landmarks_detector", "hand_landmark")]:
            network = wheel.read(f"mediapipe/modules/{old}/{old}_full.tflite")
            task.writestr(f"hand_{name}.tflite", network)
    return model


@pytest.fixture
def display():
    command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as screen:
        yield f":{screen.stdout.readline().strip()}"
        screen.terminate()


def fail_if_skipped_in_ci(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped in CI. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(collector):
    report = yield
    # torch has no wheel for Intel Macs, so there the `train` extra is left out.
    if report.failed and not find_spec("torch") and "No module named" in str(report.longrepr):
        report.outcome, report.longrepr = "skipped", (str(collector.path), 0, "needs torch")
    return fail_if_skipped_in_ci(report)
