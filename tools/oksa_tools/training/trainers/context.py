"""The trainer of context features."""

from msgspec import structs

from oksa_fastpath.features.settings import ContextSettings
from oksa_tools.training.trainers.statistical import StatisticalTrainer


class ContextTrainer(StatisticalTrainer[ContextSettings]):
    """Context features need two hidden layers, as a defect shows in how several of them combine."""

    hidden_units = (48, 16)

    def _settings(self, block: int, channels: int) -> ContextSettings:
        return ContextSettings(block=block)

    def _narrowed(self, settings: ContextSettings, chosen: list[int]) -> ContextSettings:
        return structs.replace(settings, selected=tuple(chosen))
