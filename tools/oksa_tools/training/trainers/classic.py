"""The trainer of classic features."""

from msgspec import structs

from oksa_fastpath.features.classic import classic_settings
from oksa_fastpath.features.settings import ClassicSettings
from oksa_tools.training.trainers.statistical import StatisticalTrainer


class ClassicTrainer(StatisticalTrainer[ClassicSettings]):
    """Classic features are chosen for speed, so their perceptron is small."""

    hidden_units = (32,)

    def _settings(self, block: int, channels: int) -> ClassicSettings:
        return classic_settings(block, channels, self._options.feature_set)

    def _narrowed(self, settings: ClassicSettings, chosen: list[int]) -> ClassicSettings:
        """A difference of centiles keeps both of its centiles too."""
        first_difference = len(settings.centiles)
        first_code = first_difference + len(settings.differences)
        pairs = [settings.differences[n - first_difference] for n in chosen if first_difference <= n < first_code]
        centiles = sorted({n for n in chosen if n < first_difference}.union(*pairs))
        return structs.replace(
            settings,
            centiles=tuple(settings.centiles[n] for n in centiles),
            differences=tuple((centiles.index(a), centiles.index(b)) for a, b in pairs),
            lbp_codes=tuple(settings.lbp_codes[n - first_code] for n in chosen if n >= first_code),
        )
