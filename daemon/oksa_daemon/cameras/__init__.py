"""The kinds of camera. A kind's module is imported only by the process that opens it."""

from importlib import import_module

from oksa_daemon.cameras.camera import Camera
from oksa_daemon.config.station import AnyCameraSettings

KINDS = {
    "replay": "ReplayCamera",
    "generated": "GeneratedCamera",
    "conveyor": "ConveyorCamera",
    "genicam": "GenicamCamera",
}


def open_camera(settings: AnyCameraSettings, triggered: bool) -> Camera:
    """Connect to the camera that the settings describe. `triggered` says that the PLC triggers each piece."""
    return getattr(import_module(f"{__name__}.{settings.source}"), KINDS[settings.source])(settings, triggered)
