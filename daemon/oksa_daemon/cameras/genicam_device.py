"""Finding a GenICam camera, and setting its features."""

import difflib
import logging
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from genicam import genapi, gentl
from harvesters.core import Harvester, ImageAcquirer, ParameterKey, ParameterSet

from oksa_daemon.cameras.camera import CameraError
from oksa_daemon.config.genicam import GenicamSettings

# harvesters logs a traceback for each optional feature that a producer lacks, and a line for each bad buffer.
_SILENT = logging.Logger("harvesters", logging.CRITICAL)


@contextmanager
def camera_errors(doing: str) -> Iterator[None]:
    """Turn GenApi's and GenTL's errors, which share no base class, into a CameraError that says "cannot `doing`"."""
    try:
        yield
    except (genapi.GenericException, gentl.GenericException) as error:
        raise CameraError(f"cannot {doing}: {str(error).partition(' : ')[0]}") from error


def load_producer(producer: Path) -> Harvester:
    """Load a GenTL producer's `.cti` file, and let it look for its cameras."""
    harvester = Harvester(config=ParameterSet({ParameterKey.LOGGER: _SILENT}))
    try:
        harvester.add_file(str(producer.absolute()), check_existence=True, check_validity=True)
    except OSError as error:
        raise CameraError(f"{producer}: cannot load the GenTL producer: {str(error) or 'no such file'}") from error
    harvester.update()
    return harvester


def list_devices(harvester: Harvester) -> list[tuple[str, str]]:
    """Return each camera's serial number, and its maker and model. Raises CameraError if there is none."""
    devices = [device.property_dict for device in harvester.device_info_list]
    if not devices:
        raise CameraError("the producer finds no camera; check its power and cable, and that the driver is its maker's")
    return [(str(device["serial_number"]), f"{device['vendor']} {device['model']}") for device in devices]


def connect(harvester: Harvester, serial: str | int | None) -> ImageAcquirer:
    """Open the camera with this serial number, or the only camera if it is None."""
    devices = list_devices(harvester)
    fitting = [index for index, (number, _) in enumerate(devices) if serial is None or number == str(serial)]
    if len(fitting) != 1:
        fault = "there are several cameras" if fitting else f"no camera has the serial number {serial}"
        raise CameraError(f"{fault}; set serial to one of: " + ", ".join(f'"{n}" ({model})' for n, model in devices))
    handler = signal.getsignal(signal.SIGINT)
    try:
        with camera_errors(f"open camera {devices[fitting[0]][0]}, which another program may be using"):
            return harvester.create(
                fitting[0], config=ParameterSet({ParameterKey.ENABLE_AUTO_CHUNK_DATA_UPDATE: False})
            )
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)  # harvesters puts in its own


def configure(nodes: Any, settings: GenicamSettings) -> None:
    """Set the camera's features, and then its trigger, which loading a user set among the features would undo."""
    for table in settings.features if isinstance(settings.features, list) else [settings.features]:
        for name, value in table.items():
            set_feature(nodes, name, value)
    set_feature(nodes, "AcquisitionMode", "Continuous")
    if not hasattr(nodes, "TriggerMode"):
        if settings.trigger != "free":
            raise CameraError('this camera has no trigger; use trigger = "free"')
        return
    if hasattr(nodes, "TriggerSelector"):
        if settings.trigger == "free" and "FrameStart" not in nodes.TriggerSelector.symbolics:
            return
        set_feature(nodes, "TriggerSelector", "FrameStart")
    if settings.trigger != "free":
        set_feature(nodes, "TriggerSource", "Software" if settings.trigger == "software" else settings.trigger_line)
    set_feature(nodes, "TriggerMode", "Off" if settings.trigger == "free" else "On")


def set_feature(nodes: Any, name: str, value: bool | int | float | str) -> None:
    """Set a GenICam feature or run a command. A CameraError names the features or values that the camera offers."""
    feature = getattr(nodes, name, None)
    if not isinstance(feature, genapi.IValue):
        names = [each.node.name for each in nodes.nodes if isinstance(each, genapi.IValue) and each.node.is_feature()]
        near = difflib.get_close_matches(name, names, 3)
        raise CameraError(
            f"the camera has no feature {name}" + (f"; did you mean {' or '.join(near)}?" if near else "")
        )
    with camera_errors(f"set {name} to {value!r}"):
        if wanted := _allowed_values(feature, value):
            raise CameraError(f"cannot set {name} to {value!r}; use {wanted}")
        if isinstance(feature, genapi.ICommand):
            feature.execute()
        elif genapi.is_writable(feature):
            feature.value = value
        elif not (genapi.is_readable(feature) and feature.value == value):
            raise CameraError(f"cannot set {name}: it is read-only, or locked by a feature that must be set before it")


def _allowed_values(feature: Any, value: bool | int | float | str) -> str | None:
    """Describe the values that the feature takes, or return None if it takes this one."""
    if not genapi.is_available(feature):
        return None
    if isinstance(feature, genapi.IEnumeration):
        return None if value in feature.symbolics else "one of " + ", ".join(feature.symbolics)
    if isinstance(feature, genapi.IInteger):
        fits = type(value) is int and feature.min <= value <= feature.max and (value - feature.min) % feature.inc == 0
        return None if fits else f"{feature.min} to {feature.max} in steps of {feature.inc}"
    if isinstance(feature, genapi.IFloat):
        fits = type(value) in (int, float) and feature.min <= value <= feature.max
        return None if fits else f"{feature.min:g} to {feature.max:g}"
    if isinstance(feature, genapi.IBoolean):
        return None if isinstance(value, bool) else "true or false"
    if isinstance(feature, genapi.ICommand):
        return None if value is True else "true, which runs this command"
    return None if isinstance(feature, genapi.IString) and isinstance(value, str) else "a value of the feature's type"
