"""The GenICam path on viky.cti, the producer that ships with the genicam wheel."""

import itertools
import signal
import time
from contextlib import closing
from pathlib import Path
from unittest.mock import Mock

import genicam
import numpy as np
import pytest
from genicam import gentl
from harvesters.core import Harvester, ParameterKey

from oksa_daemon.cameras import genicam as camera_module
from oksa_daemon.cameras import genicam_device, open_camera
from oksa_daemon.cameras.camera import CameraError
from oksa_daemon.cameras.genicam_device import load_producer
from oksa_daemon.config.genicam import GenicamSettings
from oksa_daemon.config.pieces import PieceSettings
from oksa_fastpath.errors import OksaError
from tests.waiting import eventually

VIKY = Path(genicam.__file__).with_name("viky.cti")
SMALL = {"Width": 200, "Height": 120, "AcquisitionFrameRate": 100}


def settings(**changes):
    usual = {"producer": VIKY, "scan": "area", "serial": "0", "features": SMALL, "timeout_ms": 60_000}
    return GenicamSettings(**usual | changes)


def camera(triggered=False, **changes):
    return closing(open_camera(settings(**changes), triggered))


def next_strip(opened):
    for _ in range(3000):
        if (strip := opened.read(0.01)) is not None:
            return strip
    raise AssertionError("the camera sent nothing")


def wait_until_buffers_are_full(opened):
    stream = opened._acquirer.data_streams[0]  # viky's `num_queued` is always 0
    eventually(lambda: stream.num_awaiting_delivery == opened._acquirer.num_buffers)


@pytest.mark.parametrize(("serial", "ball"), [("0", 0), (1, 1), ("2", 2)])
def test_the_serial_number_picks_the_camera_and_colours_come_as_rgb(serial, ball):
    with camera(serial=serial) as opened:
        pixels = next_strip(opened).pixels
        assert (pixels.shape, pixels.dtype) == ((120, 200, 3), np.uint8)
        assert pixels.sum(axis=(0, 1)).argmax() == ball  # viky's cameras show a red, a green and a blue ball


def test_features_are_set_in_order():
    with camera(features=[SMALL, {"PixelFormat": "Mono8", "Width": 300}]) as opened:
        assert next_strip(opened).pixels.shape == (120, 300, 1)


def test_a_stall_shows_as_lost_frames_after_the_waiting_ones():
    def stall():
        """Whether frames were dropped. On a busy machine, viky may have stalled too."""
        with camera(buffers=4) as opened:
            wait_until_buffers_are_full(opened)
            time.sleep(0.2)
            *waiting, after = (next_strip(opened) for _ in range(5))
            assert [(strip.lost, strip.more) for strip in waiting[:3]] == [(False, True)] * 3
            assert after.lost == (opened._lent.frame_id > 5) == (len(after.pixels) == 0)
            return after.lost

    eventually(stall)


def test_a_stall_within_a_read_is_not_taken_for_silence(monkeypatch):
    monkeypatch.setattr(camera_module, "PROBE_SECONDS", 0)
    with camera(buffers=4, timeout_ms=10) as opened:
        wait_until_buffers_are_full(opened)
        with monkeypatch.context() as stall:
            stall.setattr(opened, "_fetch", lambda _: time.sleep(0.02))
            assert opened.read(0.01) is None
        assert opened.read(0.01).more


def test_a_trigger_never_gets_a_frame_from_before_it():
    with camera(triggered=True, buffers=4) as opened:
        wait_until_buffers_are_full(opened)
        opened.trigger(1, time.monotonic())
        assert not next_strip(opened).lost
        assert opened._lent.frame_id > 4


def test_a_clock_that_is_stepped_back_does_not_hold_up_a_read(monkeypatch):
    with camera(scan="line") as opened:
        opened._nodes.AcquisitionStop.execute()
        eventually(lambda: opened.read(0.01) is None)
        wall_clock = itertools.count(1e9, -3600)
        monkeypatch.setattr(time, "time", lambda: next(wall_clock))
        assert opened.read(0.01) is None


def test_a_gendc_container_is_not_taken_for_pixels():
    with camera(features=SMALL | {"GenDCStreamingMode": "On"}) as opened, pytest.raises(CameraError, match="GENDC"):
        next_strip(opened)


def test_a_buffer_in_another_pixel_format_is_refused(monkeypatch):
    with camera() as opened, pytest.raises(CameraError, match="holds Mono8, but the camera's PixelFormat is RGBa8"):
        monkeypatch.setattr(gentl.Buffer, "pixel_format", 0x0108_0001)
        next_strip(opened)


def unavailable(_):
    raise gentl.NotAvailableException


ROW_BYTES = 4 * SMALL["Width"]


@pytest.mark.parametrize(
    ("scan", "delivered", "filled", "rows"),
    [
        ("line", 50, 50 * ROW_BYTES + 20, 50),  # with chunks behind the image
        ("line", 50, None, 50),
        ("line", None, 50 * ROW_BYTES, 50),
        ("line", None, None, 120),
        ("line", None, 50 * ROW_BYTES + 99, 0),
        ("line", 120, 50 * ROW_BYTES, 0),
        ("line", 0, 120 * ROW_BYTES, 0),
        ("line", None, 0, 0),
        ("area", 50, 120 * ROW_BYTES, 0),
        ("area", None, 50 * ROW_BYTES, 0),
    ],
)
def test_no_row_is_taken_that_was_not_delivered(monkeypatch, scan, delivered, filled, rows):
    with camera(triggered=True, scan=scan) as opened:
        next_strip(opened)
        for name, value in ("delivered_image_height", delivered), ("size_filled", filled):
            monkeypatch.setattr(gentl.Buffer, name, property(unavailable) if value is None else value)
        strip = next_strip(opened)
        assert len(strip.pixels) == rows and (rows or strip.lost)


def test_features_reach_the_interface_and_stream_modules_and_no_waiting_frame_is_replaced():
    modules = {
        "interface_features": {"DeviceUpdateTimeout": 1234},
        "device_features": {"StreamSelector": 0},
        "stream_features": {"StreamAuxiliaryBufferCount": 2, "StreamBufferHandlingMode": "NewestOnly"},
    }
    with camera(**modules) as opened:
        stream = opened._stream.node_map
        assert opened._acquirer.interface.node_map.DeviceUpdateTimeout.value == 1234
        assert (stream.StreamAuxiliaryBufferCount.value, stream.StreamBufferHandlingMode.value) == (2, "OldestFirst")


@pytest.mark.parametrize("interface", [None, "VikyTL_ITF_UnivIF"])
def test_a_camera_that_two_interfaces_list_is_one_camera(monkeypatch, interface):
    update = Harvester.update

    def list_twice(harvester):
        update(harvester)
        real = harvester.device_info_list[1]
        unreachable = Mock(property_dict=real.property_dict, create_device=no_route)
        unreachable.parent = Mock(id_="eth1")
        harvester.device_info_list[:] = [unreachable, real]

    def no_route():
        raise gentl.TimeoutException

    monkeypatch.setattr(Harvester, "update", list_twice)
    with camera(serial=None, interface=interface) as opened:
        assert next_strip(opened)
    with pytest.raises(CameraError, match="cannot open camera 1"):
        open_camera(settings(serial="1", interface="eth1"), False)


@pytest.mark.parametrize(("limit", "is_named"), [("16", True), ("0", False), ("1000", False)])
def test_a_usb_camera_that_fails_names_the_kernels_limit(monkeypatch, tmp_path, limit, is_named):
    (tmp_path / "limit").write_text(limit + "\n")
    monkeypatch.setattr(genicam_device, "USB_MEMORY_LIMIT", tmp_path / "limit")
    monkeypatch.setattr(gentl.Device, "tl_type", property(lambda _: "U3V"))
    monkeypatch.setattr(gentl.DataStream, "start_acquisition", lambda *_: unavailable(None))
    with pytest.raises(CameraError, match="cannot start the camera") as failure:
        open_camera(settings(features={}), False)
    assert ("allows all USB devices 16 MB: raise usbcore.usbfs_memory_mb" in str(failure.value)) == is_named


def test_incomplete_buffers_are_lost_rows_and_a_run_of_them_ends_the_connection(monkeypatch):
    with camera() as opened:
        next_strip(opened)
        monkeypatch.setattr(gentl.Buffer, "is_complete", lambda _: False)
        strip = next_strip(opened)
        assert strip.lost
        assert not len(strip.pixels)
        with pytest.raises(CameraError, match="in a row were incomplete"):
            for _ in range(200):
                next_strip(opened)


def test_silence_is_a_fault_of_a_free_area_camera_but_not_of_a_line_camera_on_a_resting_belt(monkeypatch):
    monkeypatch.setattr(camera_module, "PROBE_SECONDS", 0.02)
    with camera(scan="line", timeout_ms=10) as opened:
        opened._nodes.AcquisitionStop.execute()
        eventually(lambda: not any(opened.read(0.01) for _ in range(60)))
    with camera(timeout_ms=10) as opened, pytest.raises(CameraError, match="has sent nothing"):
        opened._nodes.AcquisitionStop.execute()
        for _ in range(60):
            opened.read(0.01)


def test_a_silent_camera_that_does_not_answer_is_given_up(monkeypatch):
    monkeypatch.setattr(camera_module, "PROBE_SECONDS", 0.02)

    def no_answer(*_):
        raise gentl.TimeoutException

    with camera(scan="line") as opened, monkeypatch.context() as cable:
        opened._nodes.AcquisitionStop.execute()
        cable.setattr(gentl.Port, "read", no_answer)
        with pytest.raises(CameraError, match="cannot reach the camera"):
            for _ in range(60):
                opened.read(0.01)


def test_opening_keeps_the_interrupt_handler():
    handler = signal.getsignal(signal.SIGINT)
    with camera():
        assert signal.getsignal(signal.SIGINT) is handler


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"serial": None}, 'several cameras; set serial, and if need be interface, to one of: "0"'),
        ({"serial": "77"}, "no camera has the serial number 77"),
        ({"features": {"Widht": 200}}, "no feature Widht; did you mean Width"),
        ({"features": {"Width": 5}}, "cannot set Width to 5; use 100 to 800"),
        ({"features": {"Width": "wide"}}, "use 100 to 800"),
        ({"features": {"PixelFormat": "BayerRG8"}}, "use one of RGBa8, Mono8"),
        ({"features": {"PayloadSize": 4}}, "cannot set PayloadSize"),
        ({"features": {"ChunkModeActive": "yes"}}, "true or false"),
        ({"features": {"disconnect": True}}, "no feature disconnect"),
        ({"features": {"StreamAuxiliaryBufferCount": 1}}, "move it from features to stream_features"),
        ({"device_features": {"StreamSelectr": 0}}, "device module has no feature StreamSelectr; did you mean"),
        ({"interface": "eth9"}, "the interface eth9 does not list that camera"),
        ({"trigger": "software", "trigger_selector": "none"}, "has the command TriggerSoftware; set trigger_command"),
        ({"trigger": "software"}, "has no trigger"),
        ({"producer": Path("absent.cti")}, "absent.cti: cannot load the GenTL producer: no such file"),
        ({"producer": Path(__file__)}, "cannot load the GenTL producer"),
    ],
)
def test_a_wrong_setting_is_named_and_leaves_the_camera_free(changes, message):
    with pytest.raises(CameraError, match=message):
        open_camera(settings(**changes), False)
    with camera() as opened:
        assert next_strip(opened)


def test_check_finds_a_missing_producer():
    with pytest.raises(OksaError, match="no such GenTL producer"):
        settings(producer=Path("absent.cti")).check()


def enumeration(name, *entries):
    listed = "".join(f'<EnumEntry Name="{entry}"><Value>{n}</Value></EnumEntry>' for n, entry in enumerate(entries))
    return f'<Enumeration Name="{name}">{listed}<Value>0</Value></Enumeration>'


@pytest.fixture
def viky_with_trigger(request, tmp_path, monkeypatch):
    """viky has no trigger, so its own description gets the standard trigger features, which only hold their values."""
    with load_producer(VIKY) as harvester:
        port = harvester.create(0).remote_device.port
        address, size = (int(part, 16) for part in port.url_info_list[0].url.partition("?")[0].split(";")[1:])
        description = port.read(address, size)[1].decode()
    selector, source, command = getattr(request, "param", ("FrameStart", "Software", "TriggerSoftware"))
    added = (
        enumeration("TriggerSelector", "LineStart", selector)
        + enumeration("TriggerSource", "Line1", "Line2", source)
        + enumeration("TriggerMode", "On", "Off")
        + f'<Command Name="{command}"><pValue>Fired</pValue><CommandValue>1</CommandValue></Command>'
        + '<Integer Name="Fired"><Value>0</Value></Integer>'
    )
    path = tmp_path / "viky.xml"
    path.write_text(description.rstrip("\0").replace("</RegisterDescription>", added + "</RegisterDescription>"))
    create = Harvester.create

    def create_with_description(self, index, config):
        config.add(ParameterKey.REMOTE_DEVICE_SOURCE_XML_FILE_PATH, str(path))
        config.add(ParameterKey.ENABLE_CLEANING_UP_INTERMEDIATE_FILES, False)
        return create(self, index, config=config)

    monkeypatch.setattr(Harvester, "create", create_with_description)


@pytest.mark.parametrize(
    ("trigger", "source", "mode", "fired"),
    [("free", "Line1", "Off", 0), ("hardware", "Line2", "On", 0), ("software", "Software", "On", 1)],
)
def test_the_frame_trigger_is_set_up_and_fired(viky_with_trigger, trigger, source, mode, fired):
    with camera(triggered=True, trigger=trigger, trigger_line="Line2") as opened:
        nodes = opened._nodes
        assert (opened.on_demand, opened.wired) == (trigger == "software", trigger == "hardware")
        assert nodes.TriggerSelector.value == "FrameStart"
        assert (nodes.TriggerSource.value, nodes.TriggerMode.value, nodes.Fired.value) == (source, mode, 0)
        opened.trigger(1, time.monotonic())
        assert nodes.Fired.value == fired
        assert next_strip(opened).pixels.shape == (120, 200, 3)


@pytest.mark.parametrize(
    ("viky_with_trigger", "keys", "refusal"),
    [
        (("FrameBurstStart", "SoftwareSignal1", "SoftwareSignalPulse"), {}, None),
        (("ExposureStart", "Software", "TriggerSoftware"), {}, None),
        (("AcquisitionStart", "Software", "TriggerSoftware"), {"trigger_selector": "AcquisitionStart"}, "LineStart, A"),
        (("FrameStart", "Host", "TriggerSoftware"), {"trigger_source": "Host"}, "trigger_source to one of Line1"),
        (("FrameStart", "Software", "Snap"), {"trigger_command": "Snap"}, "set trigger_command"),
    ],
    indirect=["viky_with_trigger"],
)
def test_a_trigger_under_other_names_is_found_or_asked_for(viky_with_trigger, keys, refusal):
    if refusal:
        with pytest.raises(CameraError, match=refusal):
            open_camera(settings(trigger="software"), True)
    with camera(triggered=True, trigger="software", **keys) as opened:
        opened.trigger(1, time.monotonic())
        nodes = opened._nodes
        assert (nodes.TriggerSelector.get_int_value(), nodes.TriggerSource.get_int_value()) == (1, 2)
        assert (nodes.TriggerMode.value, nodes.Fired.value) == ("On", 1)


def test_a_frame_grabber_can_fire_the_trigger():
    with camera(triggered=True, trigger="software", trigger_selector="none", trigger_command="RefreshHint") as opened:
        opened.trigger(1, time.monotonic())
        assert next_strip(opened)


@pytest.mark.parametrize(
    ("scan", "trigger", "fits"),
    [
        ("line", "free", {"rows", "gate", "arrival", "length"}),
        ("line", "hardware", {"trigger", "image"}),
        ("area", "free", {"trigger", "image"}),
        ("area", "software", {"trigger"}),
    ],
)
@pytest.mark.parametrize("by", ["trigger", "rows", "gate", "image", "arrival", "length"])
def test_a_strip_cannot_be_set_up_to_pass_for_a_piece(scan, trigger, fits, by):
    pieces = PieceSettings(by=by.replace("rows", "trigger"), rows=100 if by in ("rows", "length") else None)
    if by in fits:
        settings(scan=scan, trigger=trigger).check_pieces(pieces)
    else:
        with pytest.raises(ValueError, match=r"pieces\."):
            settings(scan=scan, trigger=trigger).check_pieces(pieces)
