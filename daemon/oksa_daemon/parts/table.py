"""The table of parts. A new thing that people own needs a row in PARTS and a line in `assemble`, and nothing else."""

import operator
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from msgspec import structs

from oksa_daemon.parts.renames import find_renames, with_renames
from oksa_fastpath import Recipe
from oksa_fastpath.decision.decision import Decision
from oksa_fastpath.recipe.boundaries import SurfaceClass
from oksa_fastpath.recipe.teaching import Examples
from oksa_fastpath.storage import content_hash

MAPS, SCALE, CLASSES, RULES, LEARNING = "maps", "scale", "classes", "rules", "learned decision"
EXAMPLES = "examples"
DETECTION, RECOGNITION = "detection painting", "recognition painting"

Classes = tuple[SurfaceClass, ...]


class Combined(NamedTuple):
    """A part that both sides changed, made into one. `clash` names what could be taken from only one of them."""

    value: Any
    clash: str | None = None


@dataclass(frozen=True)
class RecipePart:
    """One thing in a recipe that someone owns. Its values are compared with `==`."""

    name: str
    read: Callable[[Recipe], Any]
    # Takes the base, the side that wins a clash and the other side. Without it, the part is taken whole.
    combine: Callable[[Any, Any, Any], Combined] | None = None
    # Takes the old and the new value. Without it the name stands for the change, and "" leaves the change out.
    describe: Callable[[Any, Any], str] | None = None
    needs_a_look: bool = False  # two people's changes to it go on the line only after someone has seen them together


@dataclass(frozen=True, eq=False)
class Trained:
    """All that training made: every field of `recipe` that belongs to no other part."""

    recipe: Recipe

    def __eq__(self, other: Any) -> bool:
        mine, theirs = self.recipe, other.recipe
        return bool(mine.trained_hash == theirs.trained_hash)


@dataclass(frozen=True, eq=False)
class Learning:
    """A learned decision or none, compared by its content."""

    decision: Decision | None

    def __eq__(self, other: Any) -> bool:
        return self.decision is other.decision or content_hash(self.decision) == content_hash(other.decision)

    def in_shadow(self) -> "Learning":
        """Return the same learning without its mode."""
        return Learning(self.decision and self.decision.in_mode(sort=False))


class NodePainting(NamedTuple):
    """The painting of one map: a zone or a class's name for each node. It means nothing on another map."""

    map_name: str
    map_hash: str
    nodes: tuple[int | str, ...]


def _detection_painting(recipe: Recipe) -> NodePainting:
    return NodePainting("detection", recipe.detection.hash, tuple(recipe.boundaries.detection))


def _recognition_painting(recipe: Recipe) -> NodePainting:
    names = recipe.boundaries.class_names
    return NodePainting("recognition", recipe.recognition.hash, tuple(names[i] for i in recipe.boundaries.recognition))


def _count_nodes(count: int, painting: NodePainting) -> str:
    return f"{count} {painting.map_name} node{'s' * (count != 1)}"


def _describe_painting(old: NodePainting, new: NodePainting) -> str:
    if old.map_hash != new.map_hash:
        return ""  # new maps come with their painting
    return _count_nodes(sum(was != now for was, now in zip(old.nodes, new.nodes, strict=True)), new)


def _pick(base: Any, winner: Any, other: Any) -> Any:
    return other if winner == base else winner


def _combine_paintings(base: NodePainting, winner: NodePainting, other: NodePainting) -> Combined:
    if base.map_hash != winner.map_hash:
        return Combined(winner, _describe_painting(other, winner))
    nodes = list(zip(base.nodes, winner.nodes, other.nodes, strict=True))
    clashes = sum(len(set(node)) == 3 for node in nodes)
    merged = winner._replace(nodes=tuple(_pick(*node) for node in nodes))
    return Combined(merged, _count_nodes(clashes, winner) if clashes else None)


def _combine_classes(base: Classes, winner: Classes, other: Classes) -> Combined:
    """Keep what either side added, drop what either removed, and merge the colours class by class."""
    was, first, second = ({each.name: each for each in side} for side in (base, winner, other))
    names = [name for name in {**first, **second} if name not in was or (name in first and name in second)]
    sides = [(was.get(name), first.get(name) or second[name], second.get(name) or first[name]) for name in names]
    clashes = [name for name, each in zip(names, sides, strict=True) if len(set(each)) == 3]
    return Combined(tuple(_pick(*each) for each in sides), f"the colour of {', '.join(clashes)}" if clashes else None)


def _combine_learning(base: Learning, winner: Learning, other: Learning) -> Combined:
    """Take a change of mode onto the other side's learning. Only a station can join two sides' verdicts."""
    for switched, taught in (winner, other), (other, winner):
        if switched.decision and taught.decision and switched.in_shadow() == base.in_shadow():
            sort = switched.decision.sorts and not taught.decision.agreement.objection
            return Combined(Learning(taught.decision.in_mode(sort)))
    was, first, second = (content_hash(side.decision and side.decision.model) for side in (base, winner, other))
    both_trained = len({was, first, second}) == 3 and winner.decision and winner.decision.model
    return Combined(other if first == was != second else winner, LEARNING if both_trained else None)


def _combine_examples(base: Examples | None, winner: Examples | None, other: Examples | None) -> Combined:
    """Keep what either side showed, and drop what either removed."""
    sides = base, winner, other
    was, first, second = ({each.key: each for each in side.shown} if side else {} for side in sides)
    choices = [(was.get(key), first.get(key), second.get(key)) for key in {**first, **second}]
    shown = tuple(each for choice in choices if (each := _pick(*choice)))
    clashes = sum(len({each and each.label.class_name for each in choice}) == 3 for choice in choices)
    old, own, theirs = ({(each.image, each.top): each for each in side.snapshots} if side else {} for side in sides)
    images = {each.image for each in shown}
    pictures = [
        _pick(old.get(key), own.get(key), theirs.get(key)) or ({**theirs, **own}[key] if key[0] in images else None)
        for key in {**own, **theirs}
    ]
    snapshots, either = tuple(each for each in pictures if each), winner or other
    merged = structs.replace(either, shown=shown, snapshots=snapshots) if either and snapshots else None
    return Combined(merged, _count_examples(clashes) if clashes else None)


def _describe_examples(old: Examples | None, new: Examples | None) -> str:
    was, now = ({(each.key, each.label.class_name) for each in side.shown} if side else set() for side in (old, new))
    return _count_examples(len({key for key, _ in was ^ now})) if was != now else EXAMPLES


def _count_examples(count: int) -> str:
    return f"{count} example{'s' * (count != 1)}"


PARTS = (
    RecipePart(MAPS, Trained),
    RecipePart(SCALE, lambda recipe: recipe.pixel_size),
    RecipePart(DETECTION, _detection_painting, _combine_paintings, _describe_painting, needs_a_look=True),
    RecipePart(RECOGNITION, _recognition_painting, _combine_paintings, _describe_painting, needs_a_look=True),
    RecipePart(CLASSES, lambda recipe: recipe.boundaries.classes, _combine_classes),
    RecipePart(EXAMPLES, lambda recipe: recipe.examples, _combine_examples, _describe_examples, needs_a_look=True),
    RecipePart(RULES, lambda recipe: recipe.grading.rules.in_latest_version()),
    RecipePart(LEARNING, lambda recipe: Learning(recipe.grading.decision), _combine_learning),
)


def split(recipe: Recipe) -> dict[str, Any]:
    """Return the value of each part, by its name."""
    return {part.name: part.read(recipe) for part in PARTS}


def assemble(parts: Mapping[str, Any]) -> Recipe:
    """The inverse of `split`. Raises OksaError or ValueError if the parts do not fit together."""
    trained: Recipe = parts[MAPS].recipe
    numbers = {each.name: number for number, each in enumerate(parts[CLASSES])}
    boundaries = structs.replace(
        trained.boundaries,
        classes=parts[CLASSES],
        detection=bytes(parts[DETECTION].nodes),
        recognition=bytes(numbers[name] for name in parts[RECOGNITION].nodes),
    )
    grading = trained.grading.with_rules(parts[RULES]).with_decision(parts[LEARNING].decision)
    return trained.replace(pixel_size=parts[SCALE], examples=parts[EXAMPLES], boundaries=boundaries, grading=grading)


def differences(old: Recipe, new: Recipe) -> dict[str, str]:
    """Return a few words for each part that differs, by the part's name. A rename is a change to the classes alone."""
    if old.revision == new.revision:
        return {}
    before, after = split(with_renames(old, find_renames(old, new))), split(new)
    before[CLASSES] = old.boundaries.classes
    changed = [part for part in PARTS if before[part.name] != after[part.name]]
    words = {
        part.name: part.describe(before[part.name], after[part.name]) if part.describe else part.name
        for part in changed
    }
    return {name: text for name, text in words.items() if text}


def distance(old: Recipe, new: Recipe) -> tuple[bool, int, int]:
    """Return how far apart two recipes are: whether their maps differ, and how many parts and nodes do."""
    paintings = [
        (was, now)
        for was, now in zip(split(old).values(), split(new).values(), strict=True)
        if isinstance(was, NodePainting)
    ]
    nodes = sum(sum(map(operator.ne, was.nodes, now.nodes)) for was, now in paintings if was.map_hash == now.map_hash)
    parts = differences(old, new)
    return MAPS in parts, len(parts), nodes


def describe_change(old: Recipe, new: Recipe) -> str:
    """Say what differs between two recipes, as in "12 detection nodes, rules"."""
    return ", ".join(differences(old, new).values()) or "nothing"
