"""Says in a few lines what was read, so that a wrong reading is seen before a long training."""

from collections import Counter

from oksa_tools.datasets.dataset import Dataset
from oksa_tools.datasets.notes import counted


def summarise(dataset: Dataset) -> str:
    """Return the format, the counts of images by what is known of them, and the labels by class."""
    samples = dataset.samples
    by_class = Counter(label.class_name for sample in samples for label in sample.labels or [])
    by_flaw = Counter(sample.flaw_class for sample in samples if sample.flawed and sample.flaw_class)
    images, files = str(len(samples)), len({sample.path for sample in samples})
    if files < len(samples):
        images += counted(" in # file[|s]", files)
    if dataset.bit_depth:
        images += f"; 16-bit files are read as {dataset.bit_depth} bits"
    rows = {"format": ", ".join(dataset.formats) or "no labels", "images": images}
    if dataset.formats:
        rows["good"] = str(sum(sample.good for sample in samples))
        optional = [
            ("defective", sum(sample.fully_labelled and sample.defective for sample in samples), ", fully labelled"),
            ("in part", sum(not sample.complete and not sample.flawed for sample in samples), ", with examples alone"),
            ("flawed", sum(sample.flawed for sample in samples), f", with no place given{_by_name(by_flaw)}"),
            ("unlabelled", sum(each.labels is None and each.complete and not each.flawed for each in samples), ""),
            ("labels", by_class.total(), _by_name(by_class)),
            ("sound", sum(len(sample.sound) for sample in samples), " shown as sound places"),
        ]
        rows |= {title: f"{count}{rest}" for title, count, rest in optional if count}
    return "\n".join([f"Read {dataset.source}", *(f"  {title:<10}  {text}" for title, text in rows.items())])


def _by_name(counts: Counter[str]) -> str:
    return ": " + ", ".join(f"{count} {name}" for name, count in counts.most_common()) if counts else ""
