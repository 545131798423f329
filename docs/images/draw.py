"""Draws the manual's pictures of generated boards, from real runs of the inspector.

Run `oksa demo`, and then `python docs/images/draw.py oksa-demo/boards.oksa`.
"""

import sys
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch, Rectangle
from PIL import Image

from oksa_daemon.archive import Archive
from oksa_daemon.boards import PIXEL_SIZE, generate_board
from oksa_daemon.config.web import WebSettings
from oksa_daemon.records.record import Scope
from oksa_daemon.store.order import save_order
from oksa_fastpath import Inspector, Recipe
from oksa_fastpath.pipeline.recognition import Candidate
from oksa_fastpath.pipeline.stages import Inspection
from oksa_fastpath.regions.zones import Zone
from oksa_tools.benchmarks.line.stock import replay_camera
from oksa_tools.pictures.lettering import INK, PAPER, class_colours
from oksa_tools.pictures.maps import ZONE_COLOURS
from oksa_tools.pictures.piece import FaceView, draw_piece
from oksa_tools.reports.coil import read_coil
from oksa_tools.reports.coil_map import draw_coil
from oksa_tools.simulators.station import RunningStation

FOLDER = Path(__file__).parent
VIEW_BLOCKS = 9  # the side of the close-up
BOARD_ROWS, BOARD_GAP = 560, 16  # px
WEB_LENGTHS, LENGTH_ROWS = 50, 2000  # 30 m
ROLLER_MM = 1885.0


def draw_graded_boards(inspector: Inspector) -> Image.Image:
    """Draw the first accepted and the first rejected board that show three classes, as `--overlay` does."""
    pictures: dict[bool, Image.Image] = {}
    for seed in count():
        pixels = generate_board(seed, length=BOARD_ROWS, defects=4).pixels
        result = inspector.inspect(pixels)
        if len({defect.class_name for defect in result.defects}) >= 3:
            pictures.setdefault(result.accept, draw_piece([FaceView(pixels)], result, inspector.recipe.boundaries))
        if len(pictures) == 2:
            break
    accepted, rejected = pictures[True], pictures[False]
    sheet = Image.new("RGB", (2 * accepted.width + BOARD_GAP, max(accepted.height, rejected.height)), PAPER)
    sheet.paste(accepted, (0, 0))
    sheet.paste(rejected, (accepted.width + BOARD_GAP, 0))
    return sheet


def find_example(inspector: Inspector) -> tuple[Inspection, Candidate]:
    """Return the first knot away from the image's edges whose region has both suspect and doubtful blocks."""
    margin = VIEW_BLOCKS * inspector.recipe.features.block // 2
    for seed in range(1000):
        inspection = inspector.inspect_face(generate_board(seed).pixels)
        rows, columns = inspection.blocks.image.pixels.shape[:2]
        for candidate, defect in inspection.fragments.items():
            x, y, _, _ = defect.bbox
            zones = candidate.outline.region.zones
            inside = 2 * margin < x < columns - 2 * margin and margin < y < rows - 2 * margin
            fits = 5 <= max(zones.shape) <= VIEW_BLOCKS - 3
            if defect.class_name.endswith("knot") and inside and fits and np.count_nonzero(zones == Zone.DOUBTFUL) > 1:
                return inspection, candidate
    raise LookupError("no generated board has such a knot")


def draw_blocks_to_defect(inspector: Inspector) -> Figure:
    """Draw one knot as five stages of the pipeline see it."""
    recipe, block = inspector.recipe, inspector.recipe.features.block
    inspection, candidate = find_example(inspector)
    outline, region, defect = candidate.outline, candidate.outline.region, inspection.fragments[candidate]
    pixels, nodes = inspection.blocks.image.pixels, inspection.blocks.nodes
    top = (region.row - (VIEW_BLOCKS - region.zones.shape[0]) // 2) * block
    left = (region.column - (VIEW_BLOCKS - region.zones.shape[1]) // 2) * block
    side = VIEW_BLOCKS * block

    captions = {
        "1  Pixels": "as the camera saw them,\nafter calibration",
        "2  Blocks": "each in the zone of its node\non the detection map",
        "3  Region": "suspect and doubtful\nblocks that touch",
        "4  Outline": "what stands out in the\nregion, below block size",
        "5  Defect": "named by its node\non the recognition map",
    }
    figure = Figure((12, 3.1), dpi=110, layout="constrained")
    panels = figure.subplots(1, len(captions))
    for axes, (title, caption) in zip(panels, captions.items(), strict=True):
        axes.imshow(pixels, extent=(0, pixels.shape[1], len(pixels), 0))
        axes.set(xlim=(left, left + side), ylim=(top + side, top), xticks=[], yticks=[], xlabel=caption)
        axes.set_title(title, loc="left", fontweight="bold")
        axes.set_autoscale_on(False)
    _, blocks_panel, region_panel, outline_panel, defect_panel = panels

    zones = np.where(nodes < 0, Zone.SOUND, np.frombuffer(recipe.boundaries.detection, np.uint8)[nodes])
    blocks_panel.hlines(range(top, top + side, block), left, left + side, INK, linewidth=0.4)
    blocks_panel.vlines(range(left, left + side, block), top, top + side, INK, linewidth=0.4)
    legend = []
    for zone in Zone.SUSPECT, Zone.DOUBTFUL:
        _tint(blocks_panel, zones == zone, (0, 0, zones.shape[1] * block, len(zones) * block), ZONE_COLOURS[zone], 0.6)
        legend.append(Patch(color=ZONE_COLOURS[zone], alpha=0.6, label=zone.name.lower()))
    blocks_panel.legend(handles=legend, loc="lower center", ncols=2, fontsize=9, handlelength=1, framealpha=0.95)

    region_box = region.column * block, region.row * block, region.zones.shape[1] * block, len(region.zones) * block
    _tint(region_panel, region.zones > 0, region_box, PAPER, 0.3, edge=INK)
    _tint(outline_panel, outline.mask, outline.bbox, PAPER, 0.3, edge=INK)

    x, y, width, height = defect.bbox
    colour = class_colours(recipe.boundaries)[defect.class_name]
    defect_panel.add_patch(Rectangle((x, y), width, height, fill=False, edgecolor=colour, linewidth=2.5))
    text = f"{defect.class_name} {defect.bbox_mm[2]:.0f} \N{MULTIPLICATION SIGN} {defect.bbox_mm[3]:.0f} mm"
    defect_panel.text(x + width / 2, y - 10, text, ha="center", bbox={"facecolor": PAPER, "edgecolor": colour})
    return figure


def _tint(
    axes: Axes, mask: np.ndarray, box: tuple[int, int, int, int], colour: str, alpha: float, edge: str | None = None
) -> None:
    """Colour the true cells of a mask that is stretched over a box, given as (x, y, width, height) in px."""
    x, y, width, height = box
    stretched = np.pad(np.asarray(Image.fromarray(mask).resize((width, height), Image.Resampling.NEAREST)), 1)
    extent = x - 1, x + width + 1, y + height + 1, y - 1
    axes.imshow(stretched[..., None] * to_rgba(colour, alpha), extent=extent, interpolation="nearest")
    if edge:
        xs, ys = x - 0.5 + np.arange(width + 2), y - 0.5 + np.arange(height + 2)  # the pixels' centres
        axes.contour(xs, ys, stretched, [0.5], colors=edge, linewidths=1.6)


def draw_marked_coil(recipe_file: Path) -> bytes:
    """Run generated veneer through a station, with a roller that stamps it from 9 m on, and return its map as a PNG."""
    web = generate_board(0, length=WEB_LENGTHS * LENGTH_ROWS, defects=45).pixels
    rows, columns = np.ogrid[-14:15, -14:15]
    for row in np.arange(9000, 24_000, ROLLER_MM) / PIXEL_SIZE.along:
        web[round(row) :, 200:][:29, :29][rows**2 + columns**2 < 14**2] //= 4
    rollers = {"work-2": ROLLER_MM}
    with TemporaryDirectory() as name:
        folder = Path(name)
        camera = replay_camera(folder, np.split(web, WEB_LENGTHS))
        pieces = {"rows": LENGTH_ROWS}
        station = RunningStation(folder, recipe_file, camera, pieces=pieces, web={"rollers_mm": rollers})
        station.state.mkdir()
        save_order(station.state, "C-20417")
        with station, station.plc() as plc:
            list(plc.sort_all(range(WEB_LENGTHS)))
            plc.scan()
        return draw_coil(read_coil(Archive(station.state, WebSettings(rollers_mm=rollers)), Scope()))


if __name__ == "__main__":
    demo_inspector = Inspector(Recipe.load(sys.argv[1]))
    draw_graded_boards(demo_inspector).save(FOLDER / "graded-boards.jpg", quality=90, subsampling=0)
    draw_blocks_to_defect(demo_inspector).savefig(FOLDER / "blocks-to-defect.png")
    (FOLDER / "coil.png").write_bytes(draw_marked_coil(Path(sys.argv[1])))
