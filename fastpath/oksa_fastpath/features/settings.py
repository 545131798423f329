"""The part of a recipe that says how pixels become features."""

from typing import Annotated

from msgspec import Meta

from oksa_fastpath.features.block_settings import BlockSettings
from oksa_fastpath.features.learned_settings import LearnedSettings
from oksa_fastpath.storage import Stored, always_stored

Level = Annotated[int, Meta(ge=0, le=255)]
Channel = Annotated[int, Meta(ge=0, le=2)]
Index = Annotated[int, Meta(ge=0)]


class Belt(Stored, frozen=True):
    """A pixel looks like the belt when each of its channels lies from `low` to `high`."""

    low: tuple[Level, ...]
    high: tuple[Level, ...]


class Exposure(Stored, frozen=True):
    """What an image must show for its piece to count as seen. A limit of 0 is not checked."""

    darkest: Level  # rows of the piece
    brightest: Level
    darkest_belt: Level = 0
    least_contrast: Level = 0
    narrowest: Annotated[float, Meta(ge=0, le=1)] = 0.0  # the piece's least width, as a share of its usual width


class ClassicSettings(BlockSettings, frozen=True, kw_only=True, tag="classic"):
    """The thesis's features, in this order: centiles, differences of centiles, LBP bins."""

    centiles: tuple[tuple[Channel, Annotated[float, Meta(ge=0, le=1)]], ...]  # (channel, share of the pixels below)
    differences: tuple[tuple[Index, Index], ...] = always_stored(())  # indices into `centiles`
    lbp_codes: tuple[Level, ...] = always_stored(())  # counted on the first channel


class ContextSettings(BlockSettings, frozen=True, kw_only=True, tag="context"):
    """Centiles and gradients of a block, relative to the board, its lane and its neighbours."""

    selected: tuple[Index, ...] = always_stored(())  # the features in use; none means all


FeatureSettings = ClassicSettings | ContextSettings | LearnedSettings
