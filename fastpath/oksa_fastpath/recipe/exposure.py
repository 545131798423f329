"""What an image must show for its piece to count as seen, as a recipe stores it."""

from typing import Annotated

from msgspec import Meta

from oksa_fastpath.regions.belt import Level
from oksa_fastpath.storage import Stored


class Exposure(Stored, frozen=True):
    """Limits that training sets well beyond what its images show. A limit of 0 is not checked."""

    darkest: Level  # rows of the piece
    brightest: Level
    darkest_belt: Level = 0
    least_contrast: Level = 0
    # Oksa 0.1 stored 0.85 times a piece's least width over its usual width. Without norms it tells how even edges are.
    narrowest: Annotated[float, Meta(ge=0, le=1)] = 0.0
