"""The base of each kind of feature's settings."""

from oksa_fastpath.storage import Stored

MIN_BLOCK, MAX_BLOCK = 8, 64


class BlockSettings(Stored, frozen=True, kw_only=True, tag_field="kind"):
    """What the settings of every kind of feature have."""

    block: int  # px

    def __post_init__(self) -> None:
        if not MIN_BLOCK <= self.block <= MAX_BLOCK:
            raise ValueError(f"the block is {self.block} px; use {MIN_BLOCK} to {MAX_BLOCK}")

    @property
    def kind(self) -> str:
        """The name of the kind of feature, as `--features` takes it."""
        return str(self.__struct_config__.tag)
