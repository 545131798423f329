"""The `[pieces]` table of the station file."""

from typing import Annotated, Literal

from msgspec import Meta

from oksa_daemon.config.section import Section

Level = Annotated[int, Meta(ge=0, le=255)]
RowCount = Annotated[int, Meta(ge=1, le=10_000_000)]


class PieceSettings(Section, frozen=True, kw_only=True):
    """Where one piece ends and the next begins."""

    by: Literal["trigger", "gate", "image", "arrival", "length"] = "trigger"
    rows: RowCount | None = None  # of a piece: needed by "length"; with "trigger", instead of one camera image
    max_megabytes: Annotated[int, Meta(ge=1, le=16_384)] = 1024  # of one face's pixels
    belt: tuple[Level, Level] = (0, 40)  # "arrival": the darkest and brightest raw level of the empty belt
    min_width: Annotated[float, Meta(ge=0.001, le=1)] = 0.05  # "arrival": the share of a row that a piece covers
    gap_rows: RowCount = 32  # "arrival": rows of empty belt that end a piece
    dark_level: Level = 5  # "arrival": an empty belt that is no brighter cannot be told from dead lamps
    dark_ms: Annotated[int, Meta(ge=1, le=86_400_000)] | None = None  # "arrival": so long may it stay that dark
    overlap_rows: Annotated[int, Meta(ge=0, le=100_000)] = 256  # "length": rows past each cut that are inspected too
    join_ms: Annotated[int, Meta(ge=1, le=60_000)] = 200  # faces that begin this close together are one piece

    def __post_init__(self) -> None:
        if self.by == "length" and self.rows is None:
            raise ValueError('rows is missing; by = "length" needs the number of rows in a piece')
        if self.rows is not None and self.by not in ("length", "trigger"):
            raise ValueError(f'rows has no meaning with by = "{self.by}"; remove it')
        if self.belt[0] > self.belt[1]:
            raise ValueError(f"belt is {list(self.belt)}; give the darkest level first")

    @property
    def overlap(self) -> int:
        """The rows of each neighbour that a length of a web is inspected with. Other pieces have none."""
        return min(self.overlap_rows, self.rows // 2) if self.by == "length" and self.rows else 0

    @property
    def by_plc(self) -> bool:
        """Whether the PLC's trigger starts each piece. Otherwise the cameras find the pieces."""
        return self.by in ("trigger", "gate")
