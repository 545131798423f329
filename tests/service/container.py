"""A Debian container that boots a real systemd, with no network."""

import hashlib
import os
import shutil
import subprocess
import sys
import time
import tomllib
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

PROJECT = Path(__file__).parents[2]
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "oksa-tests")
SUITE, PYTHON, PACKAGES = "bookworm", (3, 11), "systemd,systemd-sysv,dbus,python3,python3-venv,libpython3.11"
BOOT = (
    'echo $$ >"$1/cgroup.procs"; exec unshare -m -C -p -f --mount-proc sh -ec \''
    "mount -t cgroup2 none /sys/fs/cgroup; mount -t tmpfs none /run; "
    'exec systemd-nspawn -D "$0" --boot --private-network --register=no --keep-unit --link-journal=no --console=pipe'
    '\' "$2"'
)


def call(*command, check=True):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert done.returncode == 0 or not check, f"{command}\n{done.stdout[-3000:]}\n{done.stderr[-3000:]}"
    return done.stdout.strip()


def wait_until(holds, what, seconds=180):
    deadline = time.monotonic() + seconds
    while not (answer := holds()):
        assert time.monotonic() < deadline, f"waited {seconds} s for {what}"
        time.sleep(0.1)
    return answer


def cached(name, key, make):
    path = CACHE / f"{name}-{hashlib.sha256(repr(key).encode()).hexdigest()[:8]}"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        make(draft := path.with_suffix(f".{os.getpid()}"))
        draft.rename(path)
    return path


def build_root(root):
    """Debian, with what an engineer would carry to a mill in /srv: the install script and the wheels."""
    pip = sys.executable, "-m", "pip", "wheel", "--quiet"
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text())["project"]
    extras = project["optional-dependencies"]
    needs = [*project["dependencies"], *extras["camera"], *extras["opcua"], *extras["systemd"]]
    # In a mount namespace of its own, as debootstrap mounts /proc and /sys in the new root.
    debootstrap = "unshare", "-m", "debootstrap", "--variant=minbase", f"--include={PACKAGES}", SUITE
    with ThreadPoolExecutor() as pool:
        debian = pool.submit(cached, SUITE, PACKAGES, lambda path: call(*debootstrap, path))
        wheels = cached("wheels", needs, lambda path: call(*pip, "-w", path, *needs))
        call("cp", "-aT", debian.result(), root)
    shutil.copytree(wheels, root / "srv/wheels")
    shutil.copytree(PROJECT / "systemd", root / "srv/systemd")
    call(*pip, "--no-deps", "-w", root / "srv/wheels", PROJECT)


def cgroup2_mount():
    mounts = (line.split() for line in Path("/proc/mounts").read_text().splitlines())
    return next((Path(mount[1]) for mount in mounts if mount[2] == "cgroup2" and os.access(mount[1], os.W_OK)), None)


class Container:
    def __init__(self, root, init):
        self.root, self._init = root, init

    def __call__(self, *command, check=True):
        enter = "nsenter", f"--target={self._init}", "--mount", "--pid", "--net", "--uts", "--ipc"
        path = "PATH=/usr/local/bin:/usr/sbin:/usr/bin"
        return call(*enter, "env", "-i", path, "HOME=/root", "LANG=C.UTF-8", *command, check=check)

    def show(self, name):
        return self("systemctl", "show", "--value", f"--property={name}", "oksa")


@contextmanager
def booted(root):
    """From a new, empty cgroup, which holds all that the container starts and is removed afterwards."""
    own = next(line[3:] for line in Path("/proc/self/cgroup").read_text().splitlines() if line.startswith("0::"))
    leaf = cgroup2_mount() / own.lstrip("/") / f"oksa-test-{os.getpid()}"
    leaf.mkdir()
    log, init = root.with_suffix(".log"), leaf / "payload/init.scope/cgroup.procs"
    with log.open("w") as output:
        process = subprocess.Popen(
            ["sh", "-ec", BOOT, "sh", leaf, root], stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )

    def init_pid():
        assert process.poll() is None, log.read_text()
        return init.exists() and init.read_text().split()[:1]

    try:
        container = Container(root, wait_until(init_pid, "systemd to start")[0])
        wait_until(lambda: container("systemctl", "is-system-running", check=False) in ("running", "degraded"), "boot")
        yield container
    finally:
        (leaf / "cgroup.kill").write_text("1")
        process.wait()
        wait_until(lambda: "populated 0" in (leaf / "cgroup.events").read_text(), "the container to end")
        for folder, _, _ in os.walk(leaf, topdown=False):
            Path(folder).rmdir()
