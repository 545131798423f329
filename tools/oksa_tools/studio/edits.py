"""The edits that the page sends, each of which turns a painting into a new one."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.boundaries import SurfaceClass
from oksa_fastpath.result import PixelSize
from oksa_tools.studio.grid import move_boundary
from oksa_tools.studio.painting import MapName, Painting

Index = Annotated[int, Meta(ge=0)]
ClassIndex = Annotated[int, Meta(ge=0, le=255)]
Millimetres = Annotated[float, Meta(ge=0.001, le=1000)]


class Edit(Struct, kw_only=True, tag_field="type"):
    """One change. Edits in a row with the same `gesture`, such as the dabs of one stroke, are undone together."""

    gesture: str | None = None

    def apply(self, painting: Painting) -> Painting:
        """Return the changed painting, or raise OksaError with the reason why the edit does not fit."""
        raise NotImplementedError


class OnNodes(Edit, kw_only=True):
    """A request about some nodes of one map. `hash` is that of the map which the page shows."""

    map: MapName
    hash: str
    nodes: list[Index]

    def check(self, painting: Painting) -> None:
        """Raise OksaError unless the painting has this map and these nodes."""
        trained = painting.map(self.map)
        if self.hash != trained.hash:
            raise OksaError("the map was retrained in the meantime; reload the page")
        if max(self.nodes, default=0) >= trained.nodes:
            raise OksaError(f"the {self.map} map has no node {max(self.nodes)}")


class Paint(OnNodes, kw_only=True, tag="paint"):
    """Gives the nodes a zone (on the detection map) or a class index (on the recognition map).

    A stroke on a shifted detection boundary keeps what is on the screen, and puts the slider back in the middle.
    """

    value: ClassIndex

    def apply(self, painting: Painting) -> Painting:
        self.check(painting)
        classes = np.frombuffer(getattr(painting.recipe.boundaries, self.map), np.uint8).copy()
        classes[self.nodes] = self.value
        painted = painting.with_boundaries(**{self.map: classes.tobytes()})
        return painted.replace(unshifted=classes.tobytes(), shift=0.0) if self.map == "detection" else painted


class Weigh(OnNodes, kw_only=True, tag="weigh"):
    """Sets how many times the nodes' samples count in the next retraining."""

    weight: Annotated[int, Meta(ge=1, le=1000)]

    def apply(self, painting: Painting) -> Painting:
        self.check(painting)
        weights = painting.weights[self.map] | dict.fromkeys(self.nodes, self.weight)
        heavier = {node: weight for node, weight in weights.items() if weight > 1}
        return painting.replace(weights=painting.weights | {self.map: heavier})


class Shift(Edit, kw_only=True, tag="shift"):
    """Moves the detection boundary with the slider, from -1 (optimistic) to 1 (pessimistic)."""

    shift: Annotated[float, Meta(ge=-1, le=1)]

    def apply(self, painting: Painting) -> Painting:
        zones = move_boundary(painting.recipe.detection, painting.unshifted, self.shift)
        return painting.with_boundaries(detection=zones).replace(shift=self.shift)


class SetScale(Edit, kw_only=True, tag="set scale"):
    """Sets the recipe's pixel size, in mm across and along the belt."""

    across: Millimetres
    along: Millimetres

    def apply(self, painting: Painting) -> Painting:
        return painting.replace(recipe=painting.recipe.replace(pixel_size=PixelSize(self.across, self.along)))


class SetClass(Edit, kw_only=True, tag="set class"):
    """Adds a class, or renames and recolours one. The grading rules follow a new name."""

    index: Index | None  # None adds one
    name: Annotated[str, Meta(max_length=64)]
    colour: Annotated[str, Meta(pattern=r"^#[0-9a-fA-F]{6}\Z")]

    def apply(self, painting: Painting) -> Painting:
        classes, grading = list(painting.recipe.boundaries.classes), painting.recipe.grading
        new = SurfaceClass(self.name.strip(), self.colour)
        if not new.name or not new.name.isprintable():
            raise OksaError("give the class a name, on one line")
        if self.index is None:
            return painting.with_boundaries(classes=(*classes, new))
        old = class_at(painting, self.index)
        classes[self.index] = new
        return painting.with_boundaries(classes=tuple(classes), grading=grading.rename_class(old.name, new.name))


class RemoveClass(Edit, kw_only=True, tag="remove class"):
    """Removes a class that no node has."""

    index: Annotated[int, Meta(ge=1)]

    def apply(self, painting: Painting) -> Painting:
        boundaries, removed = painting.recipe.boundaries, class_at(painting, self.index)
        if nodes := boundaries.recognition.count(self.index):
            # Turning them sound unasked would pass their defects.
            raise OksaError(f"'{removed.name}' is still on {nodes} of the nodes; paint them as something else first")
        return painting.with_boundaries(
            classes=tuple(kept for kept in boundaries.classes if kept != removed),
            recognition=bytes(index - (index > self.index) for index in boundaries.recognition),
        )


def class_at(painting: Painting, index: int) -> SurfaceClass:
    """Return the class with this index, or raise OksaError if there is none."""
    classes = painting.recipe.boundaries.classes
    if index >= len(classes):
        raise OksaError("that class no longer exists; reload the page")
    return classes[index]
