"""The process table: every process of a station, and its cores."""

import os
from dataclasses import dataclass, field

from oksa_daemon.config.station import Station
from oksa_daemon.database import DISK_SECONDS
from oksa_daemon.ipc.link import CONTROL, EJECTOR, OUTPUT, RECORDER, camera_name, worker_name
from oksa_fastpath.errors import OksaError

_HOUSEKEEPING_HANG = 30.0
# glibc would give each face's buffer back to the kernel, and the next face would fault it in again.
_KEEP_BUFFERS = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}


@dataclass(frozen=True)
class Role:
    name: str
    package: str  # its `role.main(link)` is the process
    cores: list[int]
    hang: float  # seconds of silence after which it is killed
    realtime: bool = True
    nice: int = 0
    stops: int = 1  # the turn in which it is stopped
    finishing: float = 0  # seconds that it may need for the work in hand, once told to stop
    has_device: bool = False  # it fails while its device is unplugged, and the station starts all the same
    needed: bool = True  # for sorting: the station does not start without it
    environment: dict[str, str] = field(default_factory=dict)


def process_table(station: Station) -> list[Role]:
    cores = usable_cores(station)
    faces = len(station.cameras)
    workers = station.processes.workers or max(1, min(faces, len(cores) - 1), min(faces + 1, len(cores) - 3))
    for_workers, (output, *cameras, others) = plan_cores(cores, workers, faces)
    hang = station.processes.hang_ms / 1000
    slow = max(hang, _HOUSEKEEPING_HANG)
    return [
        *(
            Role(worker_name(index), "worker", [core], hang, stops=2, environment=_KEEP_BUFFERS)
            for index, core in enumerate(for_workers)
        ),
        Role(OUTPUT, "output", output, hang, stops=0, finishing=station.plc.deadline_ms / 1000),
        *(
            Role(camera_name(face), "acquisition", own, hang, stops=2, has_device=True)
            for face, own in enumerate(cameras)
        ),
        *(
            Role(EJECTOR, "ejector", output, hang + 2 * ejector.timeout_ms / 1000, finishing=ejector.drain_seconds)
            for ejector in filter(None, [station.ejector])
        ),
        Role(CONTROL, "control", others, slow, realtime=False, nice=5, needed=False),
        Role(RECORDER, "recorder", others, slow, realtime=False, nice=10, needed=False, finishing=DISK_SECONDS),
    ]


def usable_cores(station: Station) -> list[int]:
    available = sorted(os.sched_getaffinity(0))
    if missing := [core for core in station.processes.cores if core not in available]:
        raise OksaError(f"processes.cores names core {missing[0]}; this service may use {available}")
    return sorted(set(station.processes.cores)) or available


def plan_cores(cores: list[int], workers: int, cameras: int) -> tuple[list[int], list[list[int]]]:
    """A core for each worker, from the last; then the cores of output, of each camera, and of housekeeping.

    Of what the workers leave, housekeeping is the first to get a core to itself, then output, then each camera.
    """
    for_workers = [cores[-1 - index % len(cores)] for index in range(workers)]
    rest = cores[: max(1, len(cores) - workers)]
    line = rest[1:][-1 - cameras :] or rest
    for_cameras = line[1:] or line
    others = [core for core in rest if core not in line] or rest
    return for_workers, [line[:1], *([for_cameras[face % len(for_cameras)]] for face in range(cameras)), others]
