"""Finds marks that repeat along a web, as a damaged roller leaves them."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from oksa_daemon.config.web import WebSettings
from oksa_daemon.records.defects import DefectRow

SHORTEST_MM = 50
FORGET_M, FORGET_TURNS = 50, 10  # a mark is gone once it has stayed away for both
_SLACK_MM, _SLACK_SHARE = 3.0, 0.005  # how far a mark may be from one period after the last: outlines vary, webs slip
_SAME_PERIOD = 0.02  # the share by which two periods of one roller may differ
_BY_CHANCE = 2e-7  # a chain counts if chance would give one as good for fewer than this share of the defects
_TURNS = 4  # a chain is followed back for so many times `repeats` turns
_MISSES = 2  # more turns in a row without the mark end a chain
_LANE_MARKS = 256  # the latest of a lane that are looked at
_MARKS_PER_LENGTH = 50  # those in the emptiest lanes; this bounds the work on a ruined stretch


@dataclass
class RepeatingMark:
    """A mark that has come again and again at one place across the web."""

    face: int
    across_mm: float  # of its middle, from the left edge
    period_mm: float
    class_name: str
    sightings: int
    first_mm: float  # along the web, as in `RepeatFinder.observe`
    last_mm: float
    roller: str | None  # the listed roller with that circumference

    def describe(self) -> str:
        """Say in a few words what repeats, and where."""
        source = f"roller {self.roller}" if self.roller else f"a roller of {self.period_mm / math.pi:.0f} mm diameter"
        return (
            f"{self.class_name} every {self.period_mm:.0f} mm ({source}), {self.across_mm:.0f} mm from the left edge "
            f"of face {self.face + 1}, {self.sightings} times"
        )


class _Chain(NamedTuple):
    period_mm: float
    sightings: int
    first_mm: float


class RepeatFinder:
    """Takes a web's defects length by length. A mark need not be found on every turn, nor get the same class.

    A new defect and each earlier one in its lane suggest a period, which is followed back turn by turn. The chain
    counts if it has `repeats` marks, or more where the lane is so full that chance could have made it.
    """

    def __init__(self, settings: WebSettings) -> None:
        self._settings = settings
        self._longest = max([settings.longest_mm, *(mm * (1 + _SAME_PERIOD) for mm in settings.rollers_mm.values())])
        # By face and band of `lane_mm` across it: the places along and across of the latest marks
        self._bands: dict[tuple[int, int], list[tuple[float, float]]] = defaultdict(list)
        most = range(_TURNS * settings.repeats)
        self._ways = np.array([[math.comb(turns, seen) for seen in most] for turns in most], float)  # to be on so many
        self.active: list[RepeatingMark] = []

    def observe(self, defects: Iterable[DefectRow], end_m: float, offset_m: float = 0) -> None:
        """Take the defects of the length that ends at the running metre `end_m`.

        `offset_m` is added to every running metre, so that places can go on rising from one coil to the next.
        """
        own = [each for each in defects if each.start_mm >= 0 and self._settings.repeats]  # the rest were seen before
        crowding = Counter(map(self._band, own))
        marks = [
            (1000 * (offset_m + defect.running_m) + defect.length_mm / 2, defect)
            for defect in sorted(own, key=lambda defect: crowding[self._band(defect)])[:_MARKS_PER_LENGTH]
            if defect.running_m is not None
        ]
        for along, defect in sorted(marks, key=lambda mark: mark[0]):
            self._add(along, defect)
        end_mm = 1000 * (offset_m + end_m)
        self.active = [
            mark for mark in self.active if end_mm - mark.last_mm < max(1000 * FORGET_M, FORGET_TURNS * mark.period_mm)
        ]

    def _band(self, defect: DefectRow) -> tuple[int, int]:
        return defect.face, math.floor(_middle(defect) / self._settings.lane_mm)

    def _add(self, along: float, defect: DefectRow) -> None:
        (face, band), across = self._band(defect), _middle(defect)
        reach = self._longest * _TURNS * self._settings.repeats
        lane = [
            place
            for beside in (band - 1, band, band + 1)
            for place, side in self._bands.get((face, beside), ())
            if abs(side - across) <= self._settings.lane_mm and SHORTEST_MM <= along - place <= reach
        ]
        if len(lane) + 1 >= self._settings.repeats and (chain := self._best_chain(along, np.sort(lane)[-_LANE_MARKS:])):
            self._note(chain, along, defect)
        marks = self._bands[face, band]
        marks.append((along, across))
        del marks[:-_LANE_MARKS]

    def _best_chain(self, along: float, lane: np.ndarray) -> _Chain | None:
        """Return the longest chain that ends at `along` and counts. `lane` holds the earlier places, sorted."""
        firsts = places = lane[along - lane <= self._longest]
        periods = along - firsts
        slack = _SLACK_MM + _SLACK_SHARE * periods
        found, turns, missed = np.full(len(firsts), 2), np.ones(len(firsts), int), np.zeros(len(firsts))
        for turn in range(2, _TURNS * self._settings.repeats):
            if (missed > _MISSES).all():
                break
            expected = places - periods
            nearest = lane[np.searchsorted(lane, expected - slack).clip(max=len(lane) - 1)]
            is_there = (np.abs(nearest - expected) <= slack) & (missed <= _MISSES)
            places, firsts = np.where(is_there, nearest, expected), np.where(is_there, nearest, firsts)
            found, turns, missed = found + is_there, np.where(is_there, turn, turns), np.where(is_there, 0, missed + 1)

        # The first two marks set the period. Each other could be there by chance, as often as the lane is full.
        others = len(lane) - np.searchsorted(lane, firsts) - (found - 1)
        chance = np.minimum(2 * slack * (others + 1) / (along - firsts), 1)
        odds = len(firsts) * self._ways[turns - 1, found - 2] * chance ** (found - 2)
        counting = np.flatnonzero((found >= self._settings.repeats) & (odds < _BY_CHANCE))
        if not len(counting):
            return None
        best = min(counting, key=lambda chain: (-found[chain], periods[chain]))
        return _Chain(float((along - firsts[best]) / turns[best]), int(found[best]), float(firsts[best]))

    def _note(self, chain: _Chain, along: float, defect: DefectRow) -> None:
        """Begin a mark, or go on with the one in this lane that has the same period, or a multiple or a part of it."""
        across, period = _middle(defect), chain.period_mm
        for mark in self.active:
            shorter, longer = sorted((mark.period_mm, period))
            is_akin = abs(longer / round(longer / shorter) / shorter - 1) <= _SAME_PERIOD
            if is_akin and mark.face == defect.face and abs(mark.across_mm - across) <= 2 * self._settings.lane_mm:
                if period < 1.5 * mark.period_mm:
                    mark.period_mm, mark.roller = period, self._roller(period)
                mark.across_mm, mark.last_mm, mark.sightings = across, along, max(mark.sightings + 1, chain.sightings)
                return
        seen = chain.sightings, chain.first_mm, along
        self.active.append(RepeatingMark(defect.face, across, period, defect.class_name, *seen, self._roller(period)))

    def _roller(self, period_mm: float) -> str | None:
        errors = {name: abs(period_mm / mm - 1) for name, mm in self._settings.rollers_mm.items()}
        return min((name for name in errors if errors[name] <= _SAME_PERIOD), key=errors.__getitem__, default=None)


def _middle(defect: DefectRow) -> float:
    return defect.left_mm + defect.width_mm / 2
