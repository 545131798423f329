import os
import shutil
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# No deadline: the first example of a kernel's test compiles it.
settings.register_profile(
    "oksa", derandomize=True, deadline=None, max_examples=40, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("oksa")


@pytest.fixture(scope="session")
def missing():
    """Call with what this machine lacks: a skip for users, a failure in CI."""
    return lambda what: (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


@pytest.fixture(scope="session")
def program(missing):
    """The path of a system program."""
    return lambda name: shutil.which(name) or missing(f"the program {name}")


@pytest.fixture(scope="session")
def shared(missing):
    """The folder with the real data, the scorer and the peers."""
    folder = os.environ.get("OKSA_SHARED")
    return Path(folder).resolve() if folder else missing("OKSA_SHARED, the folder of real data")
