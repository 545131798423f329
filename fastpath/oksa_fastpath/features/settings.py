"""The part of a recipe that says how pixels become features."""

from typing import Annotated

from msgspec import Meta

from oksa_fastpath.features.block_settings import BlockSettings
from oksa_fastpath.features.learned_settings import LearnedSettings
from oksa_fastpath.storage import Stored, always_stored

Channel = Annotated[int, Meta(ge=0, le=2)]
Index = Annotated[int, Meta(ge=0)]


class ContrastTuning(Stored, frozen=True, kw_only=True):
    """Which pixels of a region belong to a defect, for classic and context features."""

    threshold: Annotated[float, Meta(ge=0, le=1)]  # of the region's strongest contrast
    noise_levels: Annotated[float, Meta(ge=0, le=255)]  # grey levels; less contrast is never a defect
    least_blob: Annotated[float, Meta(ge=0, le=1)]  # of the heaviest blob's squared contrast; lighter ones are specks


# These are our own choices; the thesis gives none. Recipes of format 1 rely on them, so they never change.
FORMAT_1_CONTRAST = ContrastTuning(threshold=0.4, noise_levels=2.0, least_blob=0.25)


class ClassicSettings(BlockSettings, frozen=True, kw_only=True, tag="classic"):
    """The thesis's features, in this order: centiles, differences of centiles, LBP bins."""

    centiles: tuple[tuple[Channel, Annotated[float, Meta(ge=0, le=1)]], ...]  # (channel, share of the pixels below)
    differences: tuple[tuple[Index, Index], ...] = always_stored(())  # indices into `centiles`
    lbp_codes: tuple[Annotated[int, Meta(ge=0, le=255)], ...] = always_stored(())  # counted on the first channel
    tuning: ContrastTuning = FORMAT_1_CONTRAST


class ContextSettings(BlockSettings, frozen=True, kw_only=True, tag="context"):
    """Centiles and gradients of a block, relative to the board, its lane and its neighbours."""

    selected: tuple[Index, ...] = always_stored(())  # the features in use; none means all
    tuning: ContrastTuning = FORMAT_1_CONTRAST


FeatureSettings = ClassicSettings | ContextSettings | LearnedSettings
