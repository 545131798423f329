"""Error rates over many images."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from oksa_tools.evaluation.matching import GOOD_FIT, Matching


def percent(count: int, total: int) -> float:
    """Return `count` as a percentage of `total`, to one decimal. It is 0 of a total of 0."""
    return round(100 * count / max(total, 1), 1)


@dataclass
class Scores:
    """Counts of detections against labels, summed over images, and the error rates that follow from them."""

    # (labelled class, reported class). None stands for no detection (an escape) or no label (a false alarm).
    confusion: Counter[tuple[str | None, str | None]] = field(default_factory=Counter)
    images: Counter[tuple[bool, bool]] = field(default_factory=Counter)  # (has a label, has a detection)
    detections: int = 0
    fitted: int = 0  # labels that a detection fits with an IoU of GOOD_FIT or more

    def add(self, matching: Matching) -> None:
        """Count one image."""
        for label, best in zip(matching.labels, matching.best, strict=True):
            self.confusion[label.class_name, None if best is None else matching.defects[best].class_name] += 1
        self.confusion.update((None, matching.defects[index].class_name) for index in matching.false_alarms)
        self.images[bool(matching.labels), bool(matching.defects)] += 1
        self.detections += len(matching.defects)
        self.fitted += sum(fit >= GOOD_FIT for fit in matching.fit)

    @property
    def per_class(self) -> dict[str, tuple[int, int, int]]:
        """The numbers of labels, escapes and wrong classes of each labelled class, the most common first."""
        labels: Counter[str] = Counter()
        for (name, _), count in self.confusion.items():
            if name is not None:
                labels[name] += count
        return {
            name: (count, self.confusion[name, None], count - self.confusion[name, None] - self.confusion[name, name])
            for name, count in labels.most_common()
        }

    @property
    def defective_images(self) -> int:
        """The number of images with a label."""
        return self.images[True, False] + self.images[True, True]

    @property
    def good_images(self) -> int:
        """The number of images with no label."""
        return self.images.total() - self.defective_images

    @property
    def defects(self) -> int:
        """The number of labels."""
        return sum(labels for labels, _, _ in self.per_class.values())

    @property
    def escapes(self) -> int:
        """The number of labels that were not found."""
        return sum(escapes for _, escapes, _ in self.per_class.values())

    @property
    def false_alarms(self) -> int:
        """The number of detections that are off target."""
        return sum(count for (name, _), count in self.confusion.items() if name is None)

    @property
    def misnamed(self) -> int:
        """The number of labels that were found under another class name."""
        return sum(misnamed for _, _, misnamed in self.per_class.values())

    @property
    def escape(self) -> float:
        """The escapes, in percent of the labels."""
        return percent(self.escapes, self.defects)

    @property
    def false_alarm(self) -> float:
        """The false alarms, in percent of the detections."""
        return percent(self.false_alarms, self.detections)

    @property
    def wrong_class(self) -> float:
        """The wrong classes, in percent of the labels that were found."""
        return percent(self.misnamed, self.defects - self.escapes)

    @property
    def found_iou50(self) -> float:
        """The labels that a detection fits well, in percent of all labels."""
        return percent(self.fitted, self.defects)

    def summary(self) -> dict[str, float]:
        """Return the four rates, and the numbers of labels and detections."""
        names = "escape", "false_alarm", "wrong_class", "found_iou50", "defects", "detections"
        return {name: getattr(self, name) for name in names}


def score(matchings: Iterable[Matching]) -> Scores:
    """Sum the matchings of many images."""
    scores = Scores()
    for matching in matchings:
        scores.add(matching)
    return scores
