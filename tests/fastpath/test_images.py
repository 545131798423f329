import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from oksa_fastpath import images
from oksa_fastpath.errors import OksaError
from oksa_fastpath.images import image_size, list_images, read_image

RGB = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)
GREY = RGB[..., 0].copy()

pytestmark = pytest.mark.filterwarnings("ignore:::PIL.*")


def assert_reads_as(path, expected):
    pixels = read_image(path)
    np.testing.assert_array_equal(pixels, expected, strict=True)
    assert pixels.flags.c_contiguous
    assert image_size(path) == expected.shape[1::-1]


def deepened(pixels, bits):
    return np.rint(pixels * (((1 << bits) - 1) / 255)).astype(np.uint16)


@pytest.mark.parametrize("name", ["a.png", "a.BMP", "a.TIF", "a.tiff", "a.ppm"])
@pytest.mark.parametrize("pixels", [RGB, GREY])
def test_plain_files(tmp_path, name, pixels):
    Image.fromarray(pixels).save(tmp_path / name)
    assert_reads_as(tmp_path / name, pixels)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pnm"])
@pytest.mark.parametrize("bits", [10, 12, 16])
@pytest.mark.parametrize("pixels", [RGB, GREY])
def test_deep_pixels_are_scaled(tmp_path, name, bits, pixels):
    cv2.imwrite(str(tmp_path / name), deepened(pixels[..., ::-1] if pixels.ndim == 3 else pixels, bits))
    assert_reads_as(tmp_path / name, pixels)


@pytest.mark.parametrize("scaled_up", [lambda dark: dark * 257, lambda dark: dark << 8])
def test_a_dark_full_range_image_stays_dark(tmp_path, scaled_up):
    cv2.imwrite(str(tmp_path / "a.png"), scaled_up((GREY // 32).astype(np.uint16)))
    assert_reads_as(tmp_path / "a.png", GREY // 32)


@pytest.mark.parametrize("bits", [12, 16])
def test_a_dark_image_among_bright_ones_stays_dark(tmp_path, bits):
    dark = deepened(GREY // 32, bits) | 1
    cv2.imwrite(str(tmp_path / "bright.png"), deepened(GREY, bits))
    cv2.imwrite(str(tmp_path / "dark.png"), dark)
    (tmp_path / "broken.png").touch()
    assert_reads_as(tmp_path / "dark.png", GREY // 32)


@pytest.mark.parametrize("pixels", [RGB // 8, GREY // 8])
def test_a_ppm_is_scaled_by_its_maxval(tmp_path, pixels):
    header = f"P{6 if pixels.ndim == 3 else 5} 20 12 4095\n".encode()
    (tmp_path / "a.ppm").write_bytes(header + deepened(pixels, 12).astype(">u2").tobytes())
    assert_reads_as(tmp_path / "a.ppm", pixels)


@pytest.mark.parametrize("options", [{"byteorder": ">"}, {"compression": "zlib"}, {"tile": (16, 16)}])
@pytest.mark.parametrize("pixels", [RGB, GREY])
def test_kinds_of_deep_tiff(tmp_path, options, pixels):
    tifffile.imwrite(tmp_path / "a.tif", deepened(pixels, 16), **options)
    assert_reads_as(tmp_path / "a.tif", pixels)


def test_a_deep_tiff_in_planes_is_not_misread(tmp_path):
    planes = np.moveaxis(deepened(RGB, 16), 2, 0)
    tifffile.imwrite(tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate")
    with pytest.raises(OksaError, match="interleaved"):
        read_image(tmp_path / "a.tif")


def test_alpha_is_dropped_and_palettes_are_looked_up(tmp_path):
    path, clear = tmp_path / "a.png", np.zeros_like(GREY)
    for pixels in RGB, GREY:
        Image.fromarray(np.dstack([pixels, clear])).save(path)
        assert_reads_as(path, pixels)
    cv2.imwrite(str(path), deepened(np.dstack([RGB[..., ::-1], clear]), 12))
    assert_reads_as(path, RGB)
    (paletted := Image.fromarray(RGB).quantize(16)).save(path, transparency=bytes(range(16)))
    assert_reads_as(path, np.array(paletted.convert("RGB")))
    (inverted := Image.fromarray(255 - GREY)).putpalette(np.arange(256, dtype=np.uint8)[::-1].repeat(3).tobytes())
    inverted.save(path)
    assert_reads_as(path, GREY)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_orientation_is_applied_as_viewers_do(tmp_path, name, orientation):
    exif = Image.Exif()
    exif[274] = orientation
    Image.fromarray(RGB).save(tmp_path / name, exif=exif)
    with Image.open(tmp_path / name) as image:
        expected = np.array(ImageOps.exif_transpose(image))
    assert expected.shape[:2] == ((20, 12) if orientation > 4 else (12, 20))
    assert_reads_as(tmp_path / name, expected)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
def test_a_deep_image_is_turned_too(tmp_path, name):
    exif = Image.Exif()
    exif[274] = 6
    Image.fromarray(deepened(GREY, 16)).save(tmp_path / name, exif=exif)
    assert_reads_as(tmp_path / name, np.rot90(GREY, -1))


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.bmp", "a.tif", "a.ppm", "deep.png", "deep.tif", "deep.ppm"])
@pytest.mark.parametrize("kept", [0, 0.02, 0.7])
def test_a_truncated_file_is_named(tmp_path, name, kept):
    path, large = tmp_path / name, np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    cv2.imwrite(str(path), deepened(large, 16) if "deep" in name else large)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(OksaError, match=f"{name}: .*remove or replace it"):
        read_image(path)


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.bmp", "a.tif", "a.ppm"])
@given(st.lists(st.tuples(st.integers(0, 200), st.integers(0, 255)), min_size=1, max_size=4))
def test_a_garbled_file_is_read_or_refused(tmp_path, monkeypatch, name, changes):
    monkeypatch.setattr(images, "MAX_PIXELS", 1 << 20)
    Image.fromarray(RGB).save(path := tmp_path / name)
    data = bytearray(path.read_bytes())
    for place, value in changes:
        data[place] = value
    path.write_bytes(data)
    try:
        assert read_image(path).dtype == np.uint8
    except OksaError as error:
        assert name in str(error)


def test_other_faults_are_named(tmp_path):
    tifffile.imwrite(tmp_path / "float.tif", GREY.astype(np.float32))
    (tmp_path / "huge.pgm").write_bytes(b"P5 30000 30000 255\n")
    for name, message in ("float.tif", "8 or 16"), ("huge.pgm", "cut it into pieces"), ("absent.png", "No such file"):
        with pytest.raises(OksaError, match=f"{name}: .*{message}"):
            read_image(tmp_path / name)


def test_listing_is_in_natural_order_without_strays(tmp_path):
    wanted = ["2.JPG", "10.png", "b/1.Tiff", "C/1.ppm"]
    for name in [*wanted, "Thumbs.db", "notes.txt", "._2.JPG", ".cache/1.png", "__MACOSX/1.png", "d.png/notes"]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    (tmp_path / "b/loop").symlink_to(tmp_path)
    assert list_images(tmp_path) == [tmp_path / name for name in wanted]
    for folder, message in ("d.png", "holds no JPEG"), ("absent", "No such file"):
        with pytest.raises(OksaError, match=message):
            list_images(tmp_path / folder)
