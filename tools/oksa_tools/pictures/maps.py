"""A recipe's maps as mosaics of thumbnails, with classes tinted and boundaries outlined."""

from io import BytesIO

from PIL import Image, ImageDraw, ImageOps

from oksa_fastpath import Recipe
from oksa_fastpath.recipe.maps import Map
from oksa_fastpath.regions.zones import Zone
from oksa_tools.pictures.lettering import INK, PAPER, font

ZONE_COLOURS = {Zone.SOUND: "#009e73", Zone.DOUBTFUL: "#56b4e9", Zone.SUSPECT: "#ee3377"}  # the studio's
_CELL, _MARGIN, _TEXT_HEIGHT = 48, 20, 26  # px
_TINT, _OUTLINE = 0.16, 3
_EMPTY = "#e6e6e6"

Classes = list[tuple[str, str]]  # names and colours; the first is sound


def draw_maps(recipe: Recipe) -> Image.Image:
    """Draw the detection map and the recognition map side by side, each with its legend."""
    boundaries = recipe.boundaries
    zones = [(zone.name.lower(), colour) for zone, colour in ZONE_COLOURS.items()]
    classes = [(each.name, each.colour) for each in boundaries.classes]
    panels = [
        _panel("Detection map", draw_map(recipe.detection, boundaries.detection, zones), zones),
        _panel("Recognition map", draw_map(recipe.recognition, boundaries.recognition, classes), classes),
    ]
    size = sum(panel.width for panel in panels) + 3 * _MARGIN, max(panel.height for panel in panels) + 2 * _MARGIN
    picture = Image.new("RGB", size, PAPER)
    picture.paste(panels[0], (_MARGIN, _MARGIN))
    picture.paste(panels[1], (panels[0].width + 2 * _MARGIN, _MARGIN))
    return picture


def draw_map(trained: Map, painted: bytes, classes: Classes) -> Image.Image:
    """Draw one map. `painted` has each node's index into `classes`. Only sound nodes are left without a tint."""
    picture = Image.new("RGB", (trained.columns * _CELL, trained.rows * _CELL), _EMPTY)
    draw = ImageDraw.Draw(picture)
    places = [divmod(cell, trained.columns) for cell in trained.cells.tolist()]
    class_at = dict(zip(places, painted, strict=True))
    for (row, column), index, thumbnails in zip(places, painted, trained.thumbnails, strict=True):
        tile, colour = _tile(thumbnails), classes[index][1]
        if index:
            tile = Image.blend(tile, Image.new("RGB", tile.size, colour), _TINT)
        left, top = column * _CELL, row * _CELL
        picture.paste(tile, (left, top))
        draw.rectangle((left, top, left + _CELL, top + _CELL), None, PAPER)
        for down, across in (-1, 0), (1, 0), (0, -1), (0, 1):
            if index and class_at.get((row + down, column + across)) != index:
                (x0, x1), (y0, y1) = _edge(left, across), _edge(top, down)
                draw.rectangle((x0, y0, x1, y1), colour)
    return picture


def _edge(start: int, side: int) -> tuple[int, int]:
    """Return the first and last pixel of a cell's near edge (`side` -1), whole length (0) or far edge (1)."""
    return start + (_CELL - _OUTLINE if side > 0 else 0), start + (_OUTLINE if side < 0 else _CELL) - 1


def _tile(thumbnails: list[bytes]) -> Image.Image:
    if not thumbnails:
        return Image.new("RGB", (_CELL, _CELL), _EMPTY)
    with Image.open(BytesIO(thumbnails[0]), formats=("JPEG", "PNG")) as thumbnail:
        return ImageOps.pad(thumbnail.convert("RGB"), (_CELL, _CELL), color=_EMPTY)


def _panel(title: str, mosaic: Image.Image, classes: Classes) -> Image.Image:
    width, letters = max(mosaic.width, 240), font(14)
    places, x, y = [], 0.0, mosaic.height + _TEXT_HEIGHT + 14
    for name, _ in classes:
        needed = letters.getlength(name) + 38
        if x and x + needed > width:
            x, y = 0, y + _TEXT_HEIGHT
        places.append((x, y))
        x += needed
    panel = Image.new("RGB", (width, y + _TEXT_HEIGHT), PAPER)
    panel.paste(mosaic, (0, _TEXT_HEIGHT + 4))
    draw = ImageDraw.Draw(panel)
    draw.text((0, 0), title, INK, font(18))
    for index, ((name, colour), (x, y)) in enumerate(zip(classes, places, strict=True)):
        draw.rectangle((x, y, x + 15, y + 15), colour if index else None, colour if index else INK)
        draw.text((x + 21, y), name, INK, letters)
    return panel
