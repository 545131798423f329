import cv2
import numpy as np
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageOps

from oksa_fastpath.errors import OksaError
from oksa_fastpath.images import headers, image_size, list_images, list_pages, read_image, reading, settle_bit_depth

RGB = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)
GREY = RGB[..., 0].copy()

pytestmark = pytest.mark.filterwarnings("ignore:::PIL.*")


def assert_reads_as(path, expected, page=0, bit_depth=None):
    pixels = read_image(path, page, bit_depth)
    np.testing.assert_array_equal(pixels, expected, strict=True)
    assert pixels.flags.c_contiguous
    assert image_size(path, page) == expected.shape[1::-1]


def deepened(pixels, bits):
    return np.rint(pixels * (((1 << bits) - 1) / 255)).astype(np.uint16)


@pytest.mark.parametrize("name", ["a.png", "a.BMP", "a.TIF", "a.tiff", "a.ppm"])
@pytest.mark.parametrize("pixels", [RGB, GREY])
def test_plain_files(tmp_path, name, pixels):
    Image.fromarray(pixels).save(tmp_path / name)
    assert_reads_as(tmp_path / name, pixels)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.pnm"])
@pytest.mark.parametrize("bits", [10, 12, 14, 16])
@pytest.mark.parametrize("pixels", [RGB, GREY])
def test_deep_pixels_are_scaled(tmp_path, name, bits, pixels):
    cv2.imwrite(str(tmp_path / name), deepened(pixels[..., ::-1] if pixels.ndim == 3 else pixels, bits))
    assert_reads_as(tmp_path / name, pixels, bit_depth=bits)
    if bits in (12, 16):
        assert_reads_as(tmp_path / name, pixels)


@pytest.mark.parametrize("scaled_up", [lambda dark: dark * 257, lambda dark: dark << 8])
def test_a_dark_full_range_image_stays_dark(tmp_path, scaled_up):
    cv2.imwrite(str(tmp_path / "a.png"), scaled_up((GREY // 32).astype(np.uint16)))
    assert_reads_as(tmp_path / "a.png", GREY // 32)


def test_a_files_pixels_do_not_depend_on_its_folder(tmp_path):
    for name, brightest in (
        ("good/1.png", 803),
        ("bad/1.png", 803),
        ("bad/2.png", 3001),
        ("odd/1.png", 803),
        ("odd/2.png", 60_001),
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        cv2.imwrite(str(tmp_path / name), np.uint16([[801, brightest]]))
    assert {read_image(tmp_path / folder / "1.png")[0, 0] for folder in ("good", "bad", "odd")} == {50}


@pytest.mark.parametrize(
    ("brightest", "settled"),
    [
        ([803, 3001], 12),
        ([803, 1023], 10),
        ([803, 16_383], 14),
        ([803, 20_001], 16),
        ([803], "10 or 12"),
        ([9001], "14 or 16"),
    ],
)
def test_one_depth_is_settled_for_all_files_or_asked_for(tmp_path, brightest, settled):
    for level in brightest:
        cv2.imwrite(str(tmp_path / f"{level}.png"), np.uint16([[801, level]]))
    (tmp_path / "broken.png").touch()
    pages = list_pages(list_images(tmp_path))
    assert settle_bit_depth(pages, 15, "") == 15
    if isinstance(settled, int):
        assert settle_bit_depth(pages, None, "") == settled
    else:
        with pytest.raises(OksaError, match=f"may give {settled} bits; say which"):
            settle_bit_depth(pages, None, "say which")


def test_files_that_leave_no_doubt_settle_no_depth(tmp_path):
    Image.fromarray(GREY).save(tmp_path / "a.png")
    tifffile.imwrite(tmp_path / "b.tif", deepened(GREY // 8, 14), extratags=[(281, "H", 1, 16_383)])
    assert settle_bit_depth(list_pages(list_images(tmp_path)), 10, "") is None
    assert_reads_as(tmp_path / "b.tif", GREY // 8, bit_depth=10)


def test_levels_past_the_stated_depth_are_not_clipped_to_white(tmp_path):
    cv2.imwrite(str(tmp_path / "a.png"), deepened(GREY, 12))
    with pytest.raises(OksaError, match=r"a\.png: has level .* 10 bits cannot hold"):
        read_image(tmp_path / "a.png", bit_depth=10)


@pytest.mark.parametrize("pixels", [RGB // 8, GREY // 8])
def test_a_ppm_is_scaled_by_its_maxval(tmp_path, pixels):
    header = f"P{6 if pixels.ndim == 3 else 5} 20 12 4095\n".encode()
    (tmp_path / "a.ppm").write_bytes(header + deepened(pixels, 12).astype(">u2").tobytes())
    assert_reads_as(tmp_path / "a.ppm", pixels)


@pytest.mark.parametrize(
    "options", [{"byteorder": ">"}, {"compression": "zlib"}, {"compression": "lzw"}, {"tile": (16, 16)}]
)
@pytest.mark.parametrize("pixels", [RGB, GREY])
def test_kinds_of_deep_tiff(tmp_path, options, pixels):
    tifffile.imwrite(tmp_path / "a.tif", deepened(pixels, 16), **options)
    assert_reads_as(tmp_path / "a.tif", pixels)


@pytest.mark.parametrize("depth", [lambda pixels: pixels, lambda pixels: deepened(pixels, 16)])
def test_a_tiff_in_planes_or_with_white_as_zero(tmp_path, depth):
    tifffile.imwrite(tmp_path / "a.tif", np.moveaxis(depth(RGB), 2, 0), photometric="rgb", planarconfig="separate")
    assert_reads_as(tmp_path / "a.tif", RGB)
    for byteorder in "<>":
        tifffile.imwrite(tmp_path / "a.tif", depth(255 - GREY), photometric="miniswhite", byteorder=byteorder)
        assert_reads_as(tmp_path / "a.tif", GREY)


@pytest.mark.parametrize("mode", ["P", "CMYK", "1"])
def test_a_tiff_of_other_colours(tmp_path, mode):
    (image := Image.fromarray(RGB).convert(mode)).save(tmp_path / "a.tif")
    assert_reads_as(tmp_path / "a.tif", np.array(image.convert("L" if mode == "1" else "RGB")))


def test_each_page_is_an_image_but_a_thumbnail_is_none(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif") as tiff:
        tiff.write(RGB)
        tiff.write(RGB[::4, ::4], subfiletype=1)
        tiff.write(deepened(GREY[:5], 16))
    Image.fromarray(RGB).save(tmp_path / "b.webp", lossless=True, save_all=True, append_images=[Image.fromarray(~RGB)])
    pages = list_pages(list_images(tmp_path))
    for page, expected in zip(pages, [RGB, GREY[:5], RGB, ~RGB], strict=True):
        assert_reads_as(page.path, expected, page.number)


@pytest.mark.parametrize("name", ["a.png", "a.bmp", "a.tif", "a.ppm", "a.webp", "a.jpg"])
@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA", "CMYK"])
def test_an_image_reads_the_same_in_bands(tmp_path, monkeypatch, name, mode):
    try:
        Image.fromarray(RGB).convert(mode).save(tmp_path / name)
    except OSError:  # The format has no such mode.
        Image.fromarray(RGB).save(tmp_path / name)
    whole = read_image(tmp_path / name)
    monkeypatch.setattr(reading, "_BAND_PIXELS", 100)
    assert_reads_as(tmp_path / name, whole)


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


@pytest.mark.parametrize(
    "name", ["a.jpg", "a.png", "a.bmp", "a.tif", "a.ppm", "a.webp", "deep.png", "deep.tif", "deep.ppm"]
)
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
    monkeypatch.setattr(headers, "MAX_PIXELS", 1 << 20)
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
