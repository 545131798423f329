"""Setting the features of a GenICam camera, and of the frame grabber or driver between it and us."""

import difflib
import re
from collections.abc import Callable, Iterator
from typing import Any

from genicam import genapi
from harvesters.core import ImageAcquirer

from oksa_daemon.cameras.camera import CameraError
from oksa_daemon.cameras.genicam_device import camera_errors
from oksa_daemon.config.genicam import FeatureTables, GenicamSettings

# The triggers that take one frame. AcquisitionStart is not among them: on most cameras it starts an endless stream.
_FRAME_TRIGGERS = {
    "area": ("FrameStart", "FrameBurstStart", "ExposureStart"),
    "line": ("FrameStart", "FrameBurstStart"),
}
_SOFTWARE_SIGNAL = re.compile(r"SoftwareSignal\d+")


def configure(acquirer: ImageAcquirer, settings: GenicamSettings) -> Callable[[], None] | None:
    """Set the features of each module, and then the trigger, which loading a user set among them would undo.

    Returns what fires the software trigger, if there is one.
    """
    modules = {  # by the key that sets them
        "interface_features": acquirer.interface.node_map,
        "device_features": acquirer.device.node_map,
        "features": acquirer.remote_device.node_map,
        "stream_features": acquirer.data_streams[0].node_map,
    }
    for key, nodes in modules.items():
        for name, value in _in_order(getattr(settings, key)):
            if not _has(nodes, name):
                raise CameraError(_describe_missing(name, key, modules))
            set_feature(nodes, name, value)
    camera, stream = modules["features"], modules["stream_features"]
    if _has(camera, "AcquisitionMode"):
        set_feature(camera, "AcquisitionMode", "Continuous")
    if "OldestFirst" in _choices(stream, "StreamBufferHandlingMode"):  # the others swap a waiting frame for a newer one
        set_feature(stream, "StreamBufferHandlingMode", "OldestFirst")
    command = _set_up_trigger(camera, settings) if settings.trigger_selector != "none" else "TriggerSoftware"
    if settings.trigger != "software":
        return None
    command = settings.trigger_command or command
    for nodes in camera, *modules.values():
        if _has(nodes, command) and isinstance(feature := getattr(nodes, command), genapi.ICommand):
            return feature.execute
    raise CameraError(f"neither the camera nor its driver has the command {command}; set trigger_command")


def _set_up_trigger(nodes: Any, settings: GenicamSettings) -> str:
    """Set what starts a frame, and return the name of the command that fires a software trigger."""
    selectors = _choices(nodes, "TriggerSelector")
    wanted = [settings.trigger_selector] if settings.trigger_selector else _FRAME_TRIGGERS[settings.scan]
    selector = next((name for name in wanted if name in selectors), settings.trigger_selector)
    if settings.trigger == "free":
        # Without a selector there is one trigger only, which the features may have given to an encoder.
        is_ours = selector if selectors else "TriggerMode" not in dict(_in_order(settings.features))
        if is_ours and _has(nodes, "TriggerMode"):
            _select(nodes, selector)
            set_feature(nodes, "TriggerMode", "Off")
        return ""
    if not _has(nodes, "TriggerMode"):
        raise CameraError(
            'this camera has no trigger; use trigger = "free", or set up the frame grabber\'s in device_features, '
            'with trigger_selector = "none"'
        )
    if selectors and not selector:
        raise CameraError(
            f"this camera has no {wanted[0]} trigger; set trigger_selector to the one that takes a single frame: "
            + ", ".join(selectors)
        )
    _select(nodes, selector)
    if selector == "FrameBurstStart" and _has(nodes, "AcquisitionBurstFrameCount"):
        set_feature(nodes, "AcquisitionBurstFrameCount", 1)
    source = settings.trigger_line if settings.trigger == "hardware" else _software_source(nodes, settings)
    if _has(nodes, "TriggerSource"):
        set_feature(nodes, "TriggerSource", source)
    set_feature(nodes, "TriggerMode", "On")
    if not _SOFTWARE_SIGNAL.fullmatch(source):
        return "TriggerSoftware"
    if _has(nodes, "SoftwareSignalSelector"):
        set_feature(nodes, "SoftwareSignalSelector", source)
    return "SoftwareSignalPulse"


def _select(nodes: Any, selector: str | None) -> None:
    if selector:
        set_feature(nodes, "TriggerSelector", selector)


def _software_source(nodes: Any, settings: GenicamSettings) -> str:
    sources = _choices(nodes, "TriggerSource")
    if settings.trigger_source or "Software" in sources or not sources:
        return settings.trigger_source or "Software"
    if signals := [name for name in sources if _SOFTWARE_SIGNAL.fullmatch(name)]:
        return signals[0]
    raise CameraError("this camera has no trigger source Software; set trigger_source to one of " + ", ".join(sources))


def _in_order(tables: FeatureTables) -> Iterator[tuple[str, bool | int | float | str]]:
    for table in tables if isinstance(tables, list) else [tables]:
        yield from table.items()


def _has(nodes: Any, name: str) -> bool:
    return isinstance(getattr(nodes, name, None), genapi.IValue)


def _choices(nodes: Any, name: str) -> list[str]:
    """Return the values that an enumeration can take now, or none if the module lacks it."""
    feature = getattr(nodes, name, None)
    return list(feature.symbolics) if isinstance(feature, genapi.IEnumeration) and genapi.is_available(feature) else []


def _describe_missing(name: str, key: str, modules: dict[str, Any]) -> str:
    """Say that the module of this key lacks a feature, and name the module that has it or features like it."""
    text = f"the {'camera' if key == 'features' else key.replace('_features', ' module')} has no feature {name}"
    if owner := next((other for other, nodes in modules.items() if _has(nodes, name)), None):
        return f"{text}; move it from {key} to {owner}"
    try:
        features = [each.node for each in modules[key].nodes if isinstance(each, genapi.IValue)]
    except (AttributeError, genapi.GenericException):  # the producer does not describe this module
        return text
    near = difflib.get_close_matches(name, [node.name for node in features if node.is_feature()], 3)
    return text + (f"; did you mean {' or '.join(near)}?" if near else "")


def set_feature(nodes: Any, name: str, value: bool | int | float | str) -> None:
    """Set a GenICam feature or run a command. A CameraError names the values that the feature takes."""
    if not _has(nodes, name):
        raise CameraError(f"the camera has no feature {name}")
    feature = getattr(nodes, name)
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
