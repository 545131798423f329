"""The edits that the page sends, each of which turns a painting into a new one."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from oksa_fastpath.errors import OksaError
from oksa_fastpath.recipe.boundaries import SurfaceClass
from oksa_fastpath.regions.zones import Zone
from oksa_fastpath.result import SOUND, PixelSize
from oksa_tools.studio.grid import move_boundary
from oksa_tools.studio.painting import MapName, Painting
from oksa_tools.teaching.showing import folded_class

Index = Annotated[int, Meta(ge=0)]
ClassName = Annotated[str, Meta(max_length=64)]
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
    """Gives the nodes a zone (on the detection map) or a class (on the recognition map), by its name.

    A stroke on a shifted detection boundary keeps what is on the screen, and puts the slider back in the middle.
    """

    name: ClassName

    def apply(self, painting: Painting) -> Painting:
        self.check(painting)
        classes = np.frombuffer(getattr(painting.recipe.boundaries, self.map), np.uint8).copy()
        classes[self.nodes] = _zone(self.name) if self.map == "detection" else class_number(painting, self.name)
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
    """Adds a class, or renames and recolours one. The grading rules, examples and labels follow a new name."""

    old: ClassName | None  # its name so far; None adds one
    name: ClassName
    colour: Annotated[str, Meta(pattern=r"^#[0-9a-fA-F]{6}\Z")]

    def apply(self, painting: Painting) -> Painting:
        classes = list(painting.recipe.boundaries.classes)
        new = SurfaceClass(self.name.strip(), self.colour)
        if not new.name or not new.name.isprintable():
            raise OksaError("give the class a name, on one line")
        taken = {
            folded_class(name): name for name in [SOUND, *painting.recipe.boundaries.defect_classes] if name != self.old
        }
        if new.name != self.old and (twin := taken.get(folded_class(new.name))):
            raise OksaError(f"'{twin}' has the same name, or as good as; choose another")
        if self.old is None:
            label_names = {label: name for label, name in painting.label_names.items() if label != new.name}
            return painting.with_boundaries(classes=(*classes, new)).replace(label_names=label_names)
        classes[class_number(painting, self.old)] = new
        renamed = painting.with_boundaries(renames={self.old: new.name}, classes=tuple(classes))
        return renamed.following({self.old: new.name})


class RemoveClass(Edit, kw_only=True, tag="remove class"):
    """Removes a class that no node and no example has."""

    name: ClassName

    def apply(self, painting: Painting) -> Painting:
        boundaries, number = painting.recipe.boundaries, class_number(painting, self.name)
        if self.name == SOUND:
            raise OksaError(f"'{SOUND}' cannot be removed")
        if nodes := boundaries.recognition.count(number):
            # Turning them sound unasked would pass their defects.
            raise OksaError(f"'{self.name}' is still on {nodes} of the nodes; paint them as something else first")
        shown = painting.recipe.examples.shown if painting.recipe.examples else ()
        if examples := sum(each.label.class_name == self.name for each in shown):
            raise OksaError(f"{examples} of the examples show '{self.name}'; remove them first, under Examples")
        return painting.with_boundaries(
            classes=tuple(kept for kept in boundaries.classes if kept.name != self.name),
            recognition=bytes(index - (index > number) for index in boundaries.recognition),
        )


def class_number(painting: Painting, name: str) -> int:
    """Return the index of the class with this name. Requests name a class, as another tab may have moved it."""
    names = painting.recipe.boundaries.class_names
    if name not in names:
        raise OksaError(f"there is no class '{name}' any more; choose another")
    return names.index(name)


def _zone(name: str) -> Zone:
    if name.upper() not in Zone.__members__:
        raise OksaError(f"the detection map has no zone '{name}'")
    return Zone[name.upper()]
