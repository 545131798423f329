import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from oksa_fastpath.errors import OksaError
from oksa_tools.cli.inspecting import BitDepthOption, CameraOption, note

if TYPE_CHECKING:
    from oksa_daemon.config.station import AnyCameraSettings
    from oksa_tools.calibration.profiles import Profile

app = typer.Typer(name="calibrate", no_args_is_help=True, help="Set up a camera. Stop the station first, to free it.")

StationArgument = Annotated[Path, Argument(metavar="STATION.toml", help="Its recipe need not exist yet.")]

PROFILE_ROWS = 2048
REFRESH_SECONDS = 0.2


@app.command()
def cameras(producer: Annotated[Path, Argument(help="The .cti file of the camera maker's driver.")]) -> None:
    """List the GenICam cameras that a driver finds, with their serial numbers."""
    from oksa_daemon.config.genicam import check_producer

    check_producer(producer)
    from oksa_daemon.cameras.genicam_device import list_devices, load_producer

    with load_producer(producer) as harvester:
        for listing in list_devices(harvester):
            print(f'serial = "{listing.serial}"  # {listing.model}, on interface = "{listing.interface}"')


@app.command()
def focus(
    station: StationArgument,
    camera: CameraOption = 1,
    seconds: Annotated[float, Option(min=0, help="Stop after this long; Ctrl-C stops sooner.")] = 3600,
) -> None:
    """Show sharpness, exposure and saturation live. Lay a printed sheet under the camera."""
    import numpy as np
    from rich.live import Live
    from rich.text import Text

    from oksa_tools.calibration.focus import describe, read_strip
    from oksa_tools.calibration.source import free_running, station_camera, strips

    _, settings = station_camera(station, camera)
    best, due, end = np.zeros(1), 0.0, time.monotonic() + seconds
    with Live(auto_refresh=False) as live:
        for strip in strips(free_running(settings)):
            if len(strip.pixels) and (now := time.monotonic()) >= due:
                reading, due = read_strip(strip.pixels), now + REFRESH_SECONDS
                best = np.maximum(best, reading.sharpness)
                live.update(Text(describe(reading, best)), refresh=True)
                if now >= end:
                    break


@app.command()
def white(
    station: StationArgument,
    camera: CameraOption = 1,
    dark_image: Annotated[Path | None, Option(help="Instead of the camera: an image with the lens covered.")] = None,
    white_image: Annotated[Path | None, Option(help="Instead of the camera: an image of the reference.")] = None,
    bit_depth: BitDepthOption = None,
) -> None:
    """Take the dark and white profiles, and write the camera's calibration file."""
    from oksa_fastpath import Calibration
    from oksa_fastpath.images import list_pages, settle_bit_depth
    from oksa_tools.calibration.profiles import check_dark, make_calibration, relative_brightness
    from oksa_tools.calibration.source import station_camera

    _, settings = station_camera(station, camera)
    if not (path := settings.calibration):
        raise OksaError(f'{station}: camera[{camera}] names no file; add calibration = "camera{camera}.calibration"')
    pages = list_pages(filter(None, (dark_image, white_image)))
    bit_depth = settle_bit_depth(pages, bit_depth, "say which with --bit-depth")
    dark = _profile(settings, dark_image, bit_depth, "Cover the lens")
    check_dark(dark)
    light = _profile(
        settings, white_image, bit_depth, "Uncover the lens, and move a white reference under the whole view"
    )
    calibration = make_calibration(dark, light)
    if path.exists():
        earlier = path.with_name(f"{path.name}.previous")
        Calibration.load(path).save(earlier)
        print(f"Kept the earlier calibration as {earlier}")
    calibration.save(path)
    print(f"Wrote {path}: {len(dark.mean)} columns, dark at {dark.mean.mean():.1f}, white at {light.mean.mean():.1f}")
    print(f"The dimmest column gets {relative_brightness(calibration).min():.0%} of the brightest one's light")


@app.command()
def size(
    station: StationArgument,
    plate: Annotated[str, Option(metavar="ACROSSxALONG", help="The size in mm of a plain rectangular plate.")],
    camera: CameraOption = 1,
    image: Annotated[Path | None, Option(help="Instead of the camera: an image of the plate.")] = None,
) -> None:
    """Measure mm per pixel on both axes, from a plate that passes at the line's speed."""
    from oksa_fastpath.images import read_image
    from oksa_tools.calibration.scale import measure_scale
    from oksa_tools.calibration.source import plate_image, station_camera
    from oksa_tools.cli.values import parse_pixel_size

    try:
        known = parse_pixel_size(plate.lower().removesuffix("mm"))
    except OksaError:
        raise OksaError(f"--plate is {plate!r}; write its size in mm, across x along, like 100x300") from None
    loaded, settings = station_camera(station, camera)
    if image:
        pixels, cropped = read_image(image), False
    else:
        typer.echo("Send the plate through, or lay it under an area camera.", err=True)
        pixels, cropped = plate_image(loaded, settings, lambda: _wait_for("Take an image"))
    measured = measure_scale(pixels, known.across, known.along, cropped)
    print(f"Put this in camera {camera} of {station}:\nmm_per_pixel = [{measured.across}, {measured.along}]")


@app.command()
def capture(
    station: StationArgument,
    output: Annotated[Path, Option("--output", "-o", metavar="DIR", help="Images already there are kept.")],
    pieces: Annotated[int, Option(min=1, help="Stop after this many; Ctrl-C stops sooner.")] = 200,
    camera: CameraOption = 1,
) -> None:
    """Save calibrated images of passing pieces, to train the first recipe on."""
    from oksa_tools.calibration.capture import capture_pieces
    from oksa_tools.calibration.source import station_camera

    loaded, settings = station_camera(station, camera)
    for saved in capture_pieces(loaded, settings, output, pieces, lambda: _wait_for("Lay the next piece in view")):
        if isinstance(saved, Path):
            print(saved, flush=True)
        else:
            note(f"left out a piece: {saved}")


def _profile(settings: "AnyCameraSettings", image: Path | None, bit_depth: int | None, instruction: str) -> "Profile":
    from contextlib import closing

    from oksa_fastpath.images import read_image
    from oksa_tools.calibration.profiles import measure_profile
    from oksa_tools.calibration.source import free_running, strips

    if image:
        return measure_profile([read_image(image, bit_depth=bit_depth)])
    _wait_for(instruction)
    with closing(strips(free_running(settings))) as stream:
        return measure_profile((strip.pixels for strip in stream), PROFILE_ROWS)


def _wait_for(instruction: str) -> None:
    typer.prompt(f"{instruction}, then press Enter", default="", show_default=False, prompt_suffix=" ", err=True)
