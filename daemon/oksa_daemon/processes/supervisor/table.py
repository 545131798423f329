"""The process table: every process of a station, and its cores."""

import os
from dataclasses import dataclass, field

from oksa_daemon.config.station import Station
from oksa_daemon.database import DISK_SECONDS
from oksa_daemon.ipc.link import (
    CONTROL,
    EJECTOR,
    EJECTOR_GUARD,
    OPCUA,
    OUTPUT,
    RECORDER,
    STREAM,
    camera_name,
    worker_name,
)
from oksa_fastpath.errors import OksaError

_HOUSEKEEPING_HANG_SECONDS = 30.0  # the least that control and the recorder get, as they wait for the disk
# glibc would give each face's buffer back to the kernel, and the next face would fault it in again.
_KEEP_BUFFERS = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(256 << 20)}
# Output stops first, since it needs the cameras and workers for the pieces in flight.
_STOPS_FIRST, _STOPS_SECOND, _STOPS_LAST = range(3)


@dataclass(frozen=True)
class ProcessSpec:
    """One row of the process table: how to run, watch and stop a process."""

    name: str
    package: str  # the sub-package of `processes` whose `main.main(link)` it runs
    cores: list[int]
    hang_seconds: float  # it is killed after this long without a heartbeat
    realtime: bool = True  # it gets `processes.realtime_priority`
    nice: int = 0
    stop_order: int = _STOPS_SECOND
    drain_seconds: float = 0  # the time that it may need for the work in hand, once told to stop
    has_device: bool = False  # it fails while its device is unplugged, and the station starts all the same
    required: bool = True  # the station does not start without it
    is_listener: bool = False  # it is not waited for, and has its cores and its low priority even as it starts
    environment: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class CorePlan:
    """The cores that each process is pinned to."""

    workers: list[int]  # one core for each worker
    output: int  # which the ejector shares
    cameras: list[int]  # one core for each camera
    housekeeping: list[int]  # shared by control, the recorder and the listeners


def process_table(station: Station) -> list[ProcessSpec]:
    """Return the processes that a station needs on this machine, in the order in which they are started."""
    cores, cameras = usable_cores(station), len(station.cameras)
    workers = station.processes.workers or default_worker_count(len(cores), cameras)
    plan = plan_cores(cores, workers, cameras)
    hang_seconds = station.processes.hang_ms / 1000

    table = [
        ProcessSpec(
            name=worker_name(index),
            package="worker",
            cores=[core],
            hang_seconds=hang_seconds,
            stop_order=_STOPS_LAST,
            environment=_KEEP_BUFFERS,
        )
        for index, core in enumerate(plan.workers)
    ]
    table.append(
        ProcessSpec(
            name=OUTPUT,
            package="output",
            cores=[plan.output],
            hang_seconds=hang_seconds,
            stop_order=_STOPS_FIRST,
            drain_seconds=station.plc.deadline_ms / 1000,
        )
    )
    table += [
        ProcessSpec(
            name=camera_name(face),
            package="acquisition",
            cores=[core],
            hang_seconds=hang_seconds,
            stop_order=_STOPS_LAST,
            has_device=True,
        )
        for face, core in enumerate(plan.cameras)
    ]
    if station.ejector:
        table += [
            ProcessSpec(
                name=name,
                package="ejector",
                cores=[plan.output],
                hang_seconds=hang_seconds + 2 * station.ejector.timeout_ms / 1000,  # to connect, and for one request
                stop_order=stop_order,
                drain_seconds=station.ejector.drain_seconds,
            )
            for name, stop_order in ((EJECTOR, _STOPS_SECOND), (EJECTOR_GUARD, _STOPS_LAST))
        ]

    def housekeeper(name: str, nice: int, drain_seconds: float = 0, is_listener: bool = False) -> ProcessSpec:
        return ProcessSpec(
            name=name,
            package=name,
            cores=plan.housekeeping,
            hang_seconds=max(hang_seconds, _HOUSEKEEPING_HANG_SECONDS),
            realtime=False,
            nice=nice,
            drain_seconds=drain_seconds,
            required=False,
            is_listener=is_listener,
        )

    table += [housekeeper(CONTROL, nice=5), housekeeper(RECORDER, nice=10, drain_seconds=DISK_SECONDS)]
    table += [
        housekeeper(name, nice=10, is_listener=True)
        for name, settings in ((STREAM, station.stream), (OPCUA, station.opcua))
        if settings
    ]
    return table


def usable_cores(station: Station) -> list[int]:
    """Return the cores of `processes.cores`, or else all that this process may run on, in ascending order."""
    available = sorted(os.sched_getaffinity(0))
    if missing := [core for core in station.processes.cores if core not in available]:
        raise OksaError(f"processes.cores names core {missing[0]}; this service may use {available}")
    return sorted(set(station.processes.cores)) or available


def default_worker_count(cores: int, cameras: int) -> int:
    """Return one worker for each camera, as far as that leaves a core free, and one more if that leaves three."""
    if cores - (cameras + 1) >= 3:
        return cameras + 1
    return max(1, min(cameras, cores - 1))


def plan_cores(cores: list[int], workers: int, cameras: int) -> CorePlan:
    """Share the cores out. Workers take one each, from the last.

    Of what they leave, housekeeping is the first to get a core to itself, then output, then each camera.
    """
    worker_cores = [cores[-1 - index % len(cores)] for index in range(workers)]
    left = cores[: max(1, len(cores) - workers)]
    if len(left) == 1:
        return CorePlan(worker_cores, output=left[0], cameras=left * cameras, housekeeping=left)

    housekeeping_count = max(1, len(left) - 1 - cameras)
    output, *for_cameras = left[housekeeping_count:]
    for_cameras = for_cameras or [output]
    camera_cores = [for_cameras[face % len(for_cameras)] for face in range(cameras)]
    return CorePlan(worker_cores, output, camera_cores, housekeeping=left[:housekeeping_count])
