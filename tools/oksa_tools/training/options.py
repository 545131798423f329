"""What a user can choose about a training."""

from collections.abc import Callable
from dataclasses import dataclass

from oksa_fastpath import Recipe
from oksa_fastpath.errors import OksaError
from oksa_fastpath.features import KINDS
from oksa_fastpath.grading import Rules
from oksa_fastpath.recipe.maps import MAX_NODES
from oksa_fastpath.result import PixelSize
from oksa_fastpath.search import parse_search
from oksa_tools.projections import check_projection

# Called with a stage's name and the share of it that is done. It may raise, to cancel.
Progress = Callable[[str, float], None]

DEFAULT_TEACHER = "facebook/dinov2-small"


def silent(stage: str, share: float) -> None:
    """The progress of a caller who does not watch."""


@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """The options of `oksa train`. A value out of range raises OksaError."""

    features: str | None = None  # learned; or context, where PyTorch is missing and there are no labels
    feature_set: str = "default"  # of the classic features
    select: int | None = None  # keep this many classic or context features
    block: int | None = None  # px; by the size of the defects, or of the images
    detection_size: tuple[int, int] = (22, 18)  # columns, rows
    recognition_size: tuple[int, int] = (21, 14)
    projection: str = "som"
    search: str = "fastest"
    seed: int = 0
    effort: float = 1.0  # scales the steps that learned features train for
    max_escape: float | None = None  # percent
    good_only: bool = False  # the images show good pieces: whatever looks different is unknown
    find_belt: bool = True
    pixel_size: PixelSize | None = None
    rules: Rules | None = None
    start: Recipe | None = None  # to learn on from
    labels_from: Recipe | None = None  # a painted recipe, whose findings label the images
    replaces: Recipe | None = None  # the recipe that this one takes the place of
    teacher: str | None = DEFAULT_TEACHER  # a pretrained DINOv2, by its name on the hub or its folder
    cluster: str | None = None  # a Dask scheduler's address

    def __post_init__(self) -> None:
        if self.features not in (None, *KINDS):
            raise OksaError(f"there are no features {self.features!r}; use one of {', '.join(KINDS)}")
        check_projection(self.projection)
        parse_search(self.search)
        for columns, rows in self.detection_size, self.recognition_size:
            if min(columns, rows) < 2 or columns * rows > MAX_NODES:
                raise OksaError(f"a map of {columns}x{rows} is out of range; use 2x2 up to {MAX_NODES} nodes")
        if self.max_escape is not None and not 0 <= self.max_escape <= 100:
            raise OksaError(f"the escape rate is {self.max_escape}; use a percentage from 0 to 100")
        if self.select is not None and self.select < 2:
            raise OksaError(f"cannot select {self.select} features; use 2 or more")
        if not 0 < self.effort <= 100:
            raise OksaError(f"the effort is {self.effort}; use more than 0, up to 100")
        if self.seed < 0:
            raise OksaError(f"the seed is {self.seed}; use 0 or more")
        if self.start and self.labels_from:
            raise OksaError("give --from or --labels-from, not both; --from follows the painting too")

    @property
    def proposer(self) -> Recipe | None:
        """The recipe whose findings count where nobody has labelled."""
        return self.start or self.labels_from

    @property
    def inherits(self) -> Recipe | None:
        """The recipe whose rules, scale, classes, colours, numbers and examples the new one keeps."""
        return self.proposer or self.replaces
