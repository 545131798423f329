"""All that a training has to go by."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from oksa_fastpath.features.settings import FeatureSettings
from oksa_fastpath.recipe.teaching import Repainted
from oksa_fastpath.result import UNKNOWN
from oksa_tools.datasets import Label, Sample
from oksa_tools.datasets.dataset import UNNAMED
from oksa_tools.training.snapshots import SnapshotSample

_FEW_LABELS, _FEW_CORRECTIONS = 100, 15  # With more, the classes that are known can improve too.
FRESH_SHARE = 0.25  # of all defects that are drawn in training, the least that goes to labels which are new to it


@dataclass(frozen=True)
class Start:
    """The recipe that a training learns on from."""

    features: FeatureSettings
    weights: Mapping[str, bytes]  # of its networks, as `Memory` holds them
    classes: list[str]  # those of its features, under today's names
    remembered: frozenset[Path]  # the addresses of the samples whose labels it has learned already
    class_counts: Mapping[str, int] = field(default_factory=dict)  # of all the labels that it has learned
    painted_over: bool = False  # Its painting says otherwise than its networks do.

    @property
    def names_nothing(self) -> bool:
        """Whether its networks only find defects, as it has had no labels."""
        return self.classes == [UNNAMED]


@dataclass(frozen=True)
class Evidence:
    """The images to fit and to validate on, and what people and earlier models have said of them."""

    samples: list[Sample]
    held: list[Sample]  # aside, to set the operating point
    classes: list[str]
    good_only: bool = False  # whatever differs from these images is unknown
    # By a sample's address: the defects that a model has found where nobody labelled. Unlisted classes are unnamed.
    proposals: Mapping[Path, list[Label]] = field(default_factory=dict)
    start: Start | None = None
    shown: frozenset[Path] = frozenset()  # the addresses of the samples with examples that have not been learned yet
    repainted: Mapping[str, Repainted] = field(default_factory=dict)  # as `Memory` holds them

    @cached_property
    def label_count(self) -> int:
        """The defects that people have labelled."""
        return sum(len(sample.labels or []) for sample in self.samples)

    @cached_property
    def fresh_count(self) -> int:
        """Those of them that the start has not learned already."""
        remembered = self.start.remembered if self.start else frozenset()
        return sum(len(sample.labels or []) for sample in self.samples if sample.address not in remembered)

    @cached_property
    def class_counts(self) -> Counter[str]:
        """The labels of each class. Where the start had more than are at hand, its own count stands."""
        counts = Counter(label.class_name for sample in self.samples for label in sample.labels or [])
        return counts | Counter(self.start.class_counts if self.start else {})

    @cached_property
    def proposal_count(self) -> int:
        """The defects that a model has proposed."""
        return sum(each.class_name != UNKNOWN for one in self.samples for each in self.proposals.get(one.address, []))

    @cached_property
    def unlabelled(self) -> list[Sample]:
        """The samples that may have defects which no label shows, but for those known to be flawed."""
        return [sample for sample in self.samples if not (sample.fully_labelled or sample.flawed)]

    @cached_property
    def by_verdicts(self) -> bool:
        """Whether more is known of which pieces are bad than of where their defects are."""
        return sum(sample.flawed for sample in self.samples) > self.label_count + self.proposal_count

    @cached_property
    def only_adds_classes(self) -> bool:
        """Whether a few labels bring new classes to trained networks, whose opinion of all else is to stay."""
        start = self.start
        if not (start and start.weights) or start.painted_over or start.names_nothing or self.by_verdicts:
            return False
        labelled = sum(len(each.labels or []) for each in self.samples if not isinstance(each, SnapshotSample))
        shown = [each for each in self.samples if each.address in self.shown]
        corrections = sum(label.class_name in start.classes for each in shown for label in each.labels or [])
        corrections += sum(len(each.sound) for each in shown)
        are_few = labelled <= _FEW_LABELS and corrections <= _FEW_CORRECTIONS
        return are_few and bool(set(self.class_counts) - set(start.classes))

    def is_fresh(self, sample: Sample) -> bool:
        """Tell whether people have said something of a sample that is not among those that the start remembers."""
        is_known = sample.good or sample.defective or bool(sample.sound)
        return is_known and not (self.start and sample.address in self.start.remembered)

    def weight_of(self, sample: Sample) -> float:
        """Return how often a sample's labels are drawn, against a proposal or a remembered label."""
        if self.start and sample.address in self.start.remembered:
            return 1.0
        own = self._shown_count if sample.address in self.shown else self.fresh_count
        others = self.label_count + self.proposal_count - own
        return max(1.0, others * FRESH_SHARE / (1 - FRESH_SHARE) / max(own, 1))

    @cached_property
    def _shown_count(self) -> int:
        return sum(len(sample.labels or []) for sample in self.samples if sample.address in self.shown)

    def with_proposals_as_labels(self) -> list[Sample]:
        """Return the samples that are labelled in full, by people or by proposals that all have a class."""
        samples = []
        for sample in self.samples:
            proposed = self.proposals.get(sample.address)
            named = proposed is not None and all(label.class_name in self.classes for label in proposed)
            if named and (proposed or not sample.flawed):
                labels = [*(sample.labels or []), *(proposed or [])]
                sample = replace(sample, labels=labels, flawed=False, flaw_class=None, complete=True)
            samples += [sample] if sample.fully_labelled else []
        return samples
