"""Lays out the equivalents of Tables 3 to 9 of the paper, in percent."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import mean

from oksa_fastpath.decision.ensemble import DEFAULT_FUSION, DEFAULT_LEARNER, OperatorEnsemble
from oksa_fastpath.decision.fusion import FUSIONS
from oksa_fastpath.decision.incremental import LEARNERS
from oksa_tools.decision.examples import PieceExamples
from oksa_tools.decision.families import FAMILIES
from oksa_tools.decision.generated import streams
from oksa_tools.decision.generated.comparison import THRESHOLD_TRIALS, compare_preprocessing, compare_thresholds
from oksa_tools.decision.generated.workpieces import generate_set
from oksa_tools.decision.validation import small_fits
from oksa_tools.tables import Row

TitledRows = tuple[str, list[Row]]
Column = dict[str, float]  # one set's shares, by the name of their row

_INCREMENTAL_PIECES = 2000  # at most, in each of the three runs
_STREAM_PIECES = 4000  # at most


def paper_tables(size: int, sets: int, progress: Callable[[str], None]) -> Iterator[TitledRows]:
    """Run the comparisons on the first `sets` generated sets, each of `size` images, and yield the tables."""
    thresholds, plain, prepared, stages = [], [], [], []
    for number in range(1, sets + 1):
        faces, bad = zip(*generate_set(number, size), strict=True)
        examples = PieceExamples([[face] for face in faces], bad)
        with small_fits():
            thresholds.append(compare_thresholds(examples))
            accuracies = compare_preprocessing(examples, list(FAMILIES))
            stages.append(streams.compare_incremental(examples, min(size // 3, _INCREMENTAL_PIECES)))
        plain.append({name: accuracies.aggregated[name] for name in FAMILIES})
        prepared.append({name: accuracies.preprocessed[name] for name in FAMILIES})
        progress(f"Set {number} of {sets}: the best error is {_percent(1 - max(prepared[-1].values()))} %")

    title = "Table 3. Accuracy on aggregated features before and after adapting their thresholds, mean of the sets"
    yield title, _threshold_rows(thresholds)
    yield "Table 4. Accuracy on aggregated features", _by_set("classifier", plain)
    yield "Table 5. Accuracy on pre-processed features", _by_set("classifier", prepared)
    gains = [
        {name: after[name] - before[name] for name in FAMILIES} for before, after in zip(plain, prepared, strict=True)
    ]
    yield "Table 6. Gain by pre-processing", _by_set("classifier", gains)
    best = [(max(before.values()), max(after.values())) for before, after in zip(plain, prepared, strict=True)]
    columns = [{"aggregated": a, "pre-processed": b, "gain": b - a, "best error": 1 - b} for a, b in best]
    yield "Table 7. The best classifier", _by_set("features", columns)
    for n, title in enumerate(("Table 8. Accuracy after the first run of pieces", "Table 9. And after learning on")):
        yield title, _by_set("learner or fusion", [{name: pair[n] for name, pair in each.items()} for each in stages])


def changing_rule_table(size: int) -> TitledRows:
    """Compare frozen and adapting ensembles, with each learner and each fusion, on a stream of up to `size` pieces."""
    length = min(size, _STREAM_PIECES)
    choices = [(DEFAULT_LEARNER, DEFAULT_FUSION)]
    choices += [(name, DEFAULT_FUSION) for name in LEARNERS] + [(DEFAULT_LEARNER, name) for name in FUSIONS]
    ensembles = {f"{learner}, {fusion}": partial(OperatorEnsemble.new, learner, fusion) for learner, fusion in choices}
    with small_fits():
        found = streams.follow_changing_rule(*streams.changing_stream(length), ensembles)
    title = f"A rule that changes halfway through {length} pieces: accuracy under the new rule. The default is first."
    return title, [
        {
            "ensemble": name,
            "static": _percent(static),
            "adapting": _percent(adapting),
            "gain": _percent(adapting - static),
        }
        for name, (static, adapting) in found.items()
    ]


def _threshold_rows(sets: list[dict[str, tuple[float, float]]]) -> list[Row]:
    rows: list[Row] = []
    for name, criterion in THRESHOLD_TRIALS.items():
        initial = _percent(mean(accuracies[name][0] for accuracies in sets))
        adapted = _percent(mean(accuracies[name][1] for accuracies in sets))
        rows.append({"classifier": name, "criterion": criterion, "initial": initial, "adapted": adapted})
    return rows


def _by_set(heading: str, columns: list[Column]) -> list[Row]:
    return [
        {heading: name}
        | {f"set {number}": _percent(column[name]) for number, column in enumerate(columns, 1)}
        | {"mean": _percent(mean(column[name] for column in columns))}
        for name in columns[0]
    ]


def _percent(share: float) -> float:
    return round(100 * share, 2)
