from oksa_fastpath.features.block_settings import BlockSettings


class LearnedSettings(BlockSettings, frozen=True, kw_only=True, tag="learned"):
    """A filter bank learned from labels."""
