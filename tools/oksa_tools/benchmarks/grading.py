"""How long grading and learning take."""

from functools import cache, partial
from itertools import cycle

import numpy as np
from msgspec import structs

from oksa_fastpath.decision.classifier import ACCEPT, REJECT
from oksa_fastpath.decision.decision import Decision
from oksa_fastpath.decision.ensemble import OperatorEnsemble
from oksa_fastpath.decision.incremental import LEARNERS
from oksa_fastpath.grading import Grading, Rules, default_grading, grade
from oksa_fastpath.grading.assessment import Assessment
from oksa_fastpath.grading.limits import Limit
from oksa_fastpath.grading.rules import Grade
from oksa_fastpath.result import Face
from oksa_tools.benchmarks.timing import median_ms
from oksa_tools.decision.examples import PieceExamples
from oksa_tools.decision.generated.workpieces import generate_set
from oksa_tools.decision.preparation import PreparationOptions
from oksa_tools.decision.training import fit_decision
from oksa_tools.decision.validation import small_fits
from oksa_tools.tables import Row

CLASSES = "live_knot", "dead_knot", "crack", "resin"
_RUNS = 201


def grading_rows() -> list[Row]:
    """Time the grading of pieces with 10 to 1,000 defects under four gradings, in ms."""
    rules, trained = Grading(rules=_demanding_rules()), _trained()
    gradings = {
        "default rules": default_grading(),
        "3 grades of 7 limits": rules,
        "and a trained decision": rules.with_decision(trained),
        "and 5 operators": rules.with_decision(_taught(OperatorEnsemble.new())),
    }
    boards = {count: _board(count) for count in (10, 100, 1000)}
    return [
        {"grading": name}
        | {f"{n} defects": median_ms(partial(grade, each, board, ""), _RUNS) for n, board in boards.items()}
        for name, each in gradings.items()
    ]


def update_rows() -> list[Row]:
    """Time each learner with five operators, in ms: its update alone, and with the grading that a verdict needs."""
    rules, boards = _demanding_rules(), {count: _board(count) for count in (10, 100)}

    def row(name: str) -> Row:
        decision, labels = _taught(OperatorEnsemble.new(name)), cycle([ACCEPT, REJECT])
        inputs = decision.inputs(boards[100])

        def teach(board: list[Face]) -> None:
            Assessment(rules, board).teach(decision, "0", next(labels) == ACCEPT, 1.0)

        update = median_ms(lambda: decision.ensemble.learn(*inputs, "0", next(labels)), _RUNS)
        whole = {f"with grading {n} defects": median_ms(partial(teach, board), _RUNS) for n, board in boards.items()}
        return {"learner": name, "update": update, **whole}

    return list(map(row, LEARNERS))


def _demanding_rules() -> Rules:
    """Make rules with every kind of limit. Only the last limit of a grade breaks, so all are measured."""
    knots = CLASSES[:2]

    def limits(slack: int) -> tuple[Limit, ...]:
        return (
            Limit(classes=knots, measure="largest_size", max=f"0.1 x width + {20 + slack}"),
            Limit(classes=knots, measure="count", max=30 + slack, window_mm=1000),
            Limit(classes=("resin",), measure="sum_area", max=f"{10 + slack}% of area"),
            Limit(
                classes=("crack",), measure="sum_length", max="50% of length", zone="between_ends", zone_mm=50 + slack
            ),
            Limit(classes=("dead_knot",), measure="largest_size", max=30 + slack, zone="edges", zone_mm="10% of width"),
            Limit(classes=knots, measure="cluster", max=8 + slack, within_mm=20),
            Limit(measure="count", max=slack, over_mm=1 + slack, hard=False),
        )

    grades = [Grade(name=name, accept=True, limits=limits(slack)) for slack, name in enumerate("ABC")]
    return Rules(grades=(*grades, Grade(name="reject", accept=False)))


def _board(count: int) -> list[Face]:
    """Make a board that is 150 mm wide and has 25 defects a metre."""
    random, length = np.random.default_rng(0), 40.0 * count
    described = cycle(defect for face, _ in _generated_pieces() for defect in face.defects)
    boxes = random.uniform((0, 0, 5, 5), (120, length, 30, 30), (count, 4)).tolist()
    defects = [
        structs.replace(next(described), class_name=name, bbox_mm=tuple(box), area_mm2=0.7 * box[2] * box[3])
        for name, box in zip(cycle(CLASSES), boxes)
    ]
    return [Face(defects=defects, width_mm=150, length_mm=length)]


@cache
def _generated_pieces() -> list[tuple[Face, bool]]:
    return list(generate_set(1, 600))


@cache
def _trained() -> Decision:
    pieces = _generated_pieces()
    examples = PieceExamples([[face] for face, _ in pieces], [bad for _, bad in pieces], class_names=CLASSES)
    with small_fits():
        return fit_decision(examples, PreparationOptions(), "gradient-boosting", {"max_depth": 5}, 0)[0]


def _taught(ensemble: OperatorEnsemble) -> Decision:
    decision = structs.replace(_trained(), ensemble=ensemble)
    for face, bad in _generated_pieces():
        inputs = decision.inputs([face])
        for operator in "01234":
            ensemble.learn(*inputs, operator, int(bad))
    return decision
