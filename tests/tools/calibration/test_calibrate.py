import tomllib

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from typer.testing import CliRunner

from oksa_daemon.boards import generate_board
from oksa_fastpath import Calibration
from oksa_fastpath.errors import OksaError
from oksa_fastpath.images import read_image
from oksa_fastpath.pipeline.intake import Intake
from oksa_tools.calibration.focus import read_strip
from oksa_tools.calibration.profiles import make_calibration, measure_profile
from oksa_tools.calibration.scale import measure_scale
from oksa_tools.cli.main import build_app
from tests.daemon.cameras.test_genicam import VIKY

VIKY_CAMERA = f'source = "genicam"\nproducer = "{VIKY}"\nserial = 1\ntimeout_ms = 60000\n'
REPLAY = 'source = "replay"\nfolder = "scene"\nrows_per_second = 1e6\n'


def calibrate(*arguments, typed="\n" * 5):
    command = ["calibrate", *map(str, arguments)]
    return CliRunner().invoke(build_app("calibrate"), command, typed, catch_exceptions=False).stdout


def station(folder, camera, *scene):
    (folder / "scene").mkdir(exist_ok=True)
    for number, image in enumerate(scene):
        Image.fromarray(image).save(folder / f"scene/{number}.png")
    (folder / "station.toml").write_text(f'recipe = "not yet"\n[[camera]]\n{camera}')
    return folder / "station.toml"


def seen(reflectance, rows=400):
    """By a camera with an offset, a tint, dim edges and noise."""
    light = 220 * (1 - 0.5 * np.linspace(-1, 1, 120) ** 2)[:, None] * (1, 0.9, 0.7)
    noise = np.random.default_rng(0).normal(0, 1.5, (rows, 120, 3))
    return (9 + reflectance * light + noise).round().clip(0, 255).astype(np.uint8)


def plate(pixel_size, degrees=0.0, belt=20, shade=200):
    """100 x 160 mm, with soft edges."""
    x, y = np.meshgrid(*(np.arange(-reach, reach, size) for reach, size in zip((80, 110), pixel_size, strict=True)))
    angle = np.radians(degrees)
    outside = np.maximum(
        abs(x * np.cos(angle) + y * np.sin(angle)) - 50, abs(y * np.cos(angle) - x * np.sin(angle)) - 80
    )
    return (belt + (shade - belt) * (0.5 - outside).clip(0, 1)).astype(np.uint8)


def test_profiles_make_an_even_surface_even_and_the_earlier_file_is_kept(tmp_path):
    file = station(tmp_path, REPLAY + 'calibration = "top.calibration"', seen(1))
    Image.fromarray(seen(0)).save(dark := tmp_path / "dark.png")
    assert "120 columns" in calibrate("white", file, "--dark-image", dark)
    evened = Intake(3, Calibration.load(tmp_path / "top.calibration")).convert(seen(0.5))
    np.testing.assert_allclose(evened.mean(axis=0), 120, atol=1)
    earlier = (tmp_path / "top.calibration").read_bytes()
    Image.fromarray(seen(0.9)).save(white := tmp_path / "white.png")
    calibrate("white", file, "--dark-image", dark, "--white-image", white)
    assert (
        (tmp_path / "top.calibration.previous").read_bytes() == earlier != (tmp_path / "top.calibration").read_bytes()
    )


@pytest.mark.parametrize(
    ("dark", "white", "message"),
    [
        (seen(1), seen(1), "cover the lens"),
        (seen(0), seen(1.3), "saturated in"),
        (seen(0), seen(0.01), "less than 8 levels"),
        (seen(0), seen(np.where(np.arange(120) < 10, 0.2, 1)[:, None]), "column 0 gets only"),
        (seen(0)[:, :100], seen(1), "differ in width"),
    ],
)
def test_a_bad_reference_is_refused(dark, white, message):
    with pytest.raises(OksaError, match=message):
        make_calibration(measure_profile([dark]), measure_profile([white]))


@given(st.floats(0.2, 0.4), st.floats(0.2, 0.7), st.floats(-8, 8), st.sampled_from([(20, 200), (180, 60)]))
def test_the_scale_is_right_to_a_pixel_though_the_plate_lies_askew(across, along, degrees, levels):
    measured = measure_scale(plate((across, along), degrees, *levels), 100, 160)
    assert (measured.across, measured.along) == pytest.approx((across, along), rel=0.006)


@pytest.mark.parametrize(
    ("image", "message"),
    [
        (plate((0.5, 0.5))[:, 80:], "touches the edge"),
        (plate((0.5, 0.5))[80:], "touches the edge"),
        (plate((0.5, 0.5), 16), "askew"),
        (cv2.circle(np.zeros((300, 300), np.uint8), (150, 150), 100, 200, -1), "not a rectangle"),
        (plate((4, 4)), "larger one"),
        (plate((0.5, 0.5), shade=20), "no plate"),
        (np.zeros((50, 50), np.uint8), "no plate"),
    ],
)
def test_what_cannot_be_measured_is_refused(image, message):
    with pytest.raises(OksaError, match=message):
        measure_scale(image, 100, 160)


@pytest.mark.parametrize("pieces", ["", 'gap_rows = 50\n[pieces]\nby = "arrival"'])
def test_size_prints_the_line_for_the_station_file(tmp_path, pieces):
    printed = calibrate("size", station(tmp_path, REPLAY + pieces, plate((0.25, 0.5), 2)), "--plate", "100 x 160 mm")
    assert tomllib.loads(printed.splitlines()[-1])["mm_per_pixel"] == pytest.approx([0.25, 0.5], rel=0.006)


def test_sharpness_follows_focus_in_each_zone_and_not_exposure():
    sharp = np.atleast_3d(
        np.kron(np.random.default_rng(0).integers(0, 2, (20, 60)), np.ones((5, 5))) * 180 + 20
    ).astype(np.uint8)
    soft = sharp.copy()
    soft[:, 200:, 0] = cv2.GaussianBlur(sharp[:, 200:], (0, 0), 1.5)
    np.testing.assert_allclose(read_strip(sharp // 2).sharpness, read_strip(sharp).sharpness, rtol=0.02)
    ratio = read_strip(soft).sharpness / read_strip(sharp).sharpness
    assert (ratio[0], ratio[1], ratio[2] < 0.6) == (1, 1, True)
    advice = [read_strip(pixels).advice.partition(":")[0] for pixels in (sharp // 2, sharp, sharp + 55)]
    assert advice == ["too dark", "good", "too bright"]


def test_capture_saves_calibrated_pieces_and_overwrites_none(tmp_path):
    board = generate_board(0, 200, 300).pixels // 2
    Calibration(np.zeros((200, 3), np.float32), np.full((200, 3), 120, np.float32)).save(tmp_path / "c")
    file = station(tmp_path, REPLAY + 'calibration = "c"\ngap_rows = 50\n[pieces]\nby = "arrival"', board)
    for _ in range(2):
        calibrate("capture", file, "-o", tmp_path / "out", "--pieces", 2)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == [f"0000{n}.png" for n in (1, 2, 3, 4)]
    np.testing.assert_array_equal(read_image(tmp_path / "out/00004.png"), board * 2)


def test_the_aids_work_on_a_genicam_camera(tmp_path):
    assert 'serial = "2"  # Machine Vision Games Ltd. Viky' in calibrate("cameras", VIKY)
    file = station(tmp_path, VIKY_CAMERA + 'scan = "area"\ntrigger = "software"')
    assert "focus centre" in calibrate("focus", file, "--seconds", 0.3)
    calibrate("capture", file, "-o", tmp_path / "out", "--pieces", 2)
    assert read_image(tmp_path / "out/00002.png").shape == (400, 400, 3)
    with pytest.raises(OksaError, match='add calibration = "camera1'):
        calibrate("white", file)
