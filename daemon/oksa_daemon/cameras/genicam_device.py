"""Finding a GenICam camera, and opening it."""

import logging
import math
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from genicam import genapi, gentl
from harvesters.core import Harvester, ImageAcquirer, ParameterKey, ParameterSet

from oksa_daemon.cameras.camera import CameraError

USB_MEMORY_LIMIT = Path("/sys/module/usbcore/parameters/usbfs_memory_mb")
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


class Listing(NamedTuple):
    """A camera as one interface lists it. A camera on a switch is listed by each network port that reaches it."""

    position: int  # among the harvester's devices
    serial: str  # the producer's own name for the device, if it knows no serial number
    model: str
    interface: str
    identity: tuple[str, ...]  # equal for the listings of one camera


def list_devices(harvester: Harvester) -> list[Listing]:
    """Return the cameras that each interface lists. Raises CameraError if there is none."""
    listings = []
    for index, device in enumerate(harvester.device_info_list):
        facts, interface = device.property_dict, str(device.parent.id_)
        serial, model = str(facts["serial_number"] or facts["id_"]), f"{facts['vendor']} {facts['model']}"
        identity = (serial, model) if facts["serial_number"] else (serial, model, interface)
        listings.append(Listing(index, serial, model, interface, identity))
    if not listings:
        raise CameraError("the producer finds no camera; check its power and cable, and that the driver is its maker's")
    return listings


def connect(harvester: Harvester, serial: str | int | None, interface: str | None = None) -> ImageAcquirer:
    """Open the camera with this serial number on this interface. Either may be None, if that leaves one camera."""
    listings = list_devices(harvester)
    fitting = [each for each in listings if serial is None or each.serial == str(serial)]
    fault = "there are several cameras" if fitting else f"no camera has the serial number {serial}"
    if fitting and interface is not None:
        fitting = [each for each in fitting if each.interface == interface]
        fault = fault if fitting else f"the interface {interface} does not list that camera"
    if len({each.identity for each in fitting}) != 1:
        choices = ", ".join(f'"{each.serial}" ({each.model}, interface "{each.interface}")' for each in listings)
        raise CameraError(f"{fault}; set serial, and if need be interface, to one of: {choices}")
    for listing in fitting[:-1]:
        with suppress(CameraError):
            return _open(harvester, listing)
    return _open(harvester, fitting[-1])


def _open(harvester: Harvester, listing: Listing) -> ImageAcquirer:
    handler = signal.getsignal(signal.SIGINT)
    try:
        with camera_errors(f"open camera {listing.serial}, which another program may be using"):
            config = ParameterSet({ParameterKey.ENABLE_AUTO_CHUNK_DATA_UPDATE: False})
            return harvester.create(listing.position, config=config)
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)  # harvesters puts in its own


def usb_memory_advice(needed_bytes: int) -> str:
    """Return a clause about Linux's limit on the memory for USB transfers, if the buffers exceed it, or else ""."""
    try:
        megabytes = int(USB_MEMORY_LIMIT.read_text())
    except OSError:
        return ""
    if not 0 < megabytes << 20 < needed_bytes:  # 0 is no limit
        return ""
    return (
        f"; the buffers take {math.ceil(needed_bytes / 2**20)} MB, but Linux allows all USB devices {megabytes} MB: "
        f"raise usbcore.usbfs_memory_mb in {USB_MEMORY_LIMIT}, as install.sh does, or lower `buffers`"
    )
