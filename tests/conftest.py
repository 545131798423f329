import fcntl
import os
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# No deadline: the first example of a kernel's test compiles it.
settings.register_profile(
    "oksa", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("oksa")


def pytest_addoption(parser):
    parser.addoption("--list-skipped", metavar="FILE", help="List the skipped tests there, for `pytest @FILE`.")


def pytest_terminal_summary(terminalreporter, config):
    if (file := config.getoption("--list-skipped")) and not hasattr(config, "workerinput"):
        skipped = terminalreporter.stats.get("skipped", [])
        Path(file).write_text("".join(sorted(f"{report.nodeid}\n" for report in skipped)))


@pytest.fixture(scope="session", autouse=True)
def own_home(tmp_path_factory):
    """Keep the tests away from the user's keys and stations."""
    os.environ["HF_HUB_OFFLINE"] = "1"  # No test fetches a teacher unasked.
    os.environ["OKSA_HOME"] = str(tmp_path_factory.mktemp("home"))


@pytest.fixture(scope="session")
def missing():
    """Call with what this machine lacks: a skip for users, a failure in CI."""
    return lambda what: (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def program(missing):
    """The path of a system program."""
    return lambda name: shutil.which(name) or missing(f"the program {name}")


@pytest.fixture(scope="session")
def systemd_library(missing):
    """systemd-python, known by a module within it, as the project's folder `systemd/` imports as `systemd` too."""
    try:
        return import_module("systemd.daemon")
    except ImportError:
        return missing("systemd-python")


@pytest.fixture(scope="session")
def shared(missing):
    """The folder with the real data, the scorer and the peers."""
    folder = os.environ.get("OKSA_SHARED")
    return Path(folder).resolve() if folder else missing("OKSA_SHARED, the folder of real data")


@pytest.fixture(scope="session")
def made_once(tmp_path_factory):
    """`made_once(name, make)`: the path that `make(path)` filled, once for all of a run's test processes."""
    base = tmp_path_factory.getbasetemp()
    base = base.parent if "PYTEST_XDIST_WORKER" in os.environ else base

    def get(name, make):
        path, done = base / name, base / f"{name}.done"
        with (base / f"{name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not done.exists():
                make(path)
                done.touch()
        return path

    return get


@pytest.fixture(scope="session")
def boards_folder(made_once):
    """24 generated boards of 640 x 480 px, with COCO labels. Do not change it."""
    from oksa_tools.datasets.generated import write_boards

    return made_once("boards", lambda path: write_boards(path, 24, length=480, defects=4))


@pytest.fixture(scope="session")
def recipe_file(made_once, boards_folder):
    """A small recipe with context features, trained on `boards_folder`, that accepts A to C. Do not change it."""
    from oksa_daemon.boards import PIXEL_SIZE
    from oksa_tools.datasets import load_dataset
    from oksa_tools.training import TrainingOptions, train
    from tests.fastpath.grading.pieces import lenient_grading

    options = TrainingOptions(
        features="context",
        detection_size=(12, 9),
        recognition_size=(8, 6),
        pixel_size=PIXEL_SIZE,
        rules=lenient_grading().rules,
    )
    return made_once("boards.oksa", lambda path: train(load_dataset(boards_folder), options).save(path))


@pytest.fixture(scope="session")
def learned_file(made_once, boards_folder):
    """A recipe with learned features, trained briefly on `boards_folder`. Do not change it."""
    from oksa_tools.datasets import load_dataset
    from oksa_tools.training import TrainingOptions, train

    options = TrainingOptions(effort=0.15, detection_size=(14, 10), recognition_size=(10, 8))
    return made_once("learned.oksa", lambda path: train(load_dataset(boards_folder), options).save(path))


@pytest.fixture(scope="session")
def recipe(recipe_file):
    from oksa_fastpath import Recipe

    return Recipe.load(recipe_file)


@pytest.fixture(scope="session")
def oksa():
    """`oksa(*arguments)`: run the real command, and give its CompletedProcess with text output."""

    def run(*arguments, check=True, **settings):
        command = [sys.executable, "-m", "oksa_tools", *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, **settings)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == 0 or not check, done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def lumber_recipe_file(made_once, shared, oksa):
    """Context features, trained on the real lumber with its labels."""
    options = "--features", "context", "--mm-per-px", "0.28x0.69"
    return made_once("lumber.oksa", lambda path: oksa("train", shared / "data/lumber/train", "-o", path, *options))
