"""Tells dead lamps from an empty belt. Where pieces are found by their brightness, an unlit piece looks like belt."""

import numpy as np

from oksa_daemon.config.pieces import PieceSettings

_ZONES = 16  # across the view
_GAPS_TO_LEARN = 8
_UNLIT_SHARE = 0.5  # of the lit belt's level


class LampWatch:
    """Compares the empty belt, in stretches of `pieces.gap_rows` rows, with the belt around the first pieces.

    Those pieces prove that the lamps were on. Until there has been one, and on a belt that is black even then, all that
    can be said is that the belt is as black as it would be without light. `black_level` is the sensor's, in the dark.
    """

    def __init__(self, settings: PieceSettings, black_level: float) -> None:
        self._rows, self._dark_level, self._black_level = settings.gap_rows, settings.dark_level, black_level
        self._unjudged: np.ndarray | None = None  # float [rows, zones]: the start of a stretch
        self._last: np.ndarray | None = None  # float [zones]: the last whole stretch
        self._lit: np.ndarray | None = None  # float [zones]: the lit belt, with the shadows that pieces cast
        self._gaps_learned = 0
        self._after_piece = False
        self.is_out = False  # the last stretch was unlit across the whole view
        self.is_doubtful = False  # it was unlit in part, or black
        self.has_been_out = False  # set with `is_out`, and cleared by whoever reports it

    def see_piece(self) -> None:
        """Note rows of a piece."""
        self._unjudged, self._after_piece, self.is_out = None, True, False
        self.is_doubtful &= self._knows_lit_belt

    def see_belt(self, samples: np.ndarray) -> bool:
        """Take rows of empty belt, uint8 [rows, columns]. Returns whether the first stretch that they end was unlit."""
        edges = np.linspace(0, samples.shape[1], min(_ZONES, samples.shape[1]) + 1).astype(int)
        levels = np.add.reduceat(samples, edges[:-1], axis=1, dtype=np.float32) / np.diff(edges) - self._black_level
        if self._unjudged is not None:
            levels = np.concatenate([self._unjudged, levels])
        whole = len(levels) // self._rows * self._rows
        self._unjudged = levels[whole:]
        if not whole:
            return False
        stretches = levels[:whole].reshape(-1, self._rows, levels.shape[1]).mean(axis=1)
        if self._after_piece and self._gaps_learned < _GAPS_TO_LEARN and not self._unlit(stretches[:1]).all():
            self._learn(stretches[0])
        unlit = self._unlit(stretches)
        out = np.asarray(unlit.all(axis=1))
        self._last, self._after_piece = stretches[-1], False
        self.is_out, self.has_been_out = bool(out[-1]), self.has_been_out or bool(out.any())
        self.is_doubtful = bool((unlit[-1] if self._knows_lit_belt else self._last <= self._dark_level).any())
        return bool(out[0])

    @property
    def _knows_lit_belt(self) -> bool:
        return self._lit is not None and bool((self._lit > self._dark_level).any())

    def _unlit(self, stretches: np.ndarray) -> np.ndarray:
        """Return bool [stretches, zones] for the zones in which the lit belt is not black, or all False if none is."""
        if self._lit is None or not self._knows_lit_belt:
            return np.zeros((len(stretches), 1), bool)
        return (stretches < _UNLIT_SHARE * self._lit)[:, self._lit > self._dark_level]

    def _learn(self, after_piece: np.ndarray) -> None:
        """Take in the belt just before and after a piece."""
        level = after_piece if self._last is None else np.minimum(after_piece, self._last)
        self._gaps_learned += 1
        self._lit = level if self._lit is None else self._lit + (level - self._lit) / self._gaps_learned
