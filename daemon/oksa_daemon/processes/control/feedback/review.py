"""Which pieces are worth an operator's look, and where operators differ."""

from collections import Counter, defaultdict
from itertools import combinations

import numpy as np

from oksa_daemon.api.feedback_calls import Disagreement, Doubt, Operator, Pair, Review
from oksa_daemon.processes.control.context import Desk
from oksa_daemon.processes.control.feedback.recent import recent_pieces, whole_faces
from oksa_daemon.store.feedback import FeedbackStore, Verdict
from oksa_fastpath.grading import Grading
from oksa_fastpath.grading.case import Case

RECENT_VERDICTS = 5000
MAX_OPERATORS = 24  # the most active ones
MAX_DISPUTES = 100


def review_queue(desk: Desk, journal: FeedbackStore, review: Review) -> list[Doubt]:
    operator = review.operator and " ".join(review.operator.split()).casefold()
    judged = {(v.boot, v.piece) for v in journal.latest(RECENT_VERDICTS) if not operator or v.operator == operator}
    grading, doubts = _running(desk), []
    for record in recent_pieces(desk, review.with_images):
        if (record.boot, record.piece) not in judged:
            case = Case(grading.rules, whole_faces(record))
            if decision := grading.decision:
                accept, certainty = case.opinion(decision, case.inputs(decision))
            else:
                accept, certainty = case.rules_accept, case.rules_certainty()
            doubts.append(Doubt(record=record, accept=case.would_pass(accept), certainty=round(certainty, 3)))
    return sorted(doubts, key=lambda doubt: doubt.certainty)[: review.count]


def disagreement(desk: Desk, journal: FeedbackStore) -> Disagreement:
    by_piece: dict[tuple[int, int], list[Verdict]] = defaultdict(list)
    by_operator: dict[str, dict[tuple[int, int], Verdict]] = defaultdict(dict)
    verdicts = journal.latest(RECENT_VERDICTS)
    for verdict in verdicts:
        by_piece[verdict.boot, verdict.piece].append(verdict)
        by_operator[verdict.operator][verdict.boot, verdict.piece] = verdict
    names = sorted(name for name, _ in Counter(verdict.operator for verdict in verdicts).most_common(MAX_OPERATORS))
    predictions = _personal_predictions(desk) if len(names) > 1 else {}

    def operator(name: str) -> Operator:
        own = by_operator[name].values()
        overruled = sum(verdict.accept != verdict.line_accept for verdict in own)
        return Operator(name=name, verdicts=len(own), rejected=sum(not v.accept for v in own), overruled=overruled)

    def pair(first: str, second: str) -> Pair:
        both = by_operator[first].keys() & by_operator[second].keys()
        differed = sum(by_operator[first][piece].accept != by_operator[second][piece].accept for piece in both)
        known = first in predictions and second in predictions
        predicted = float((predictions[first] != predictions[second]).mean()) if known else None
        return Pair(first=first, second=second, both_judged=len(both), differed=differed, predicted=predicted)

    disputes = [own for own in by_piece.values() if len({verdict.accept for verdict in own}) > 1]
    return Disagreement(
        operators=list(map(operator, names)),
        pairs=[pair(*two) for two in combinations(names, 2)],
        disputes=disputes[:MAX_DISPUTES],
    )


def _personal_predictions(desk: Desk) -> dict[str, np.ndarray]:
    """Operators on different shifts never see the same piece, but their classifiers can."""
    decision = _running(desk).decision
    if decision is None or not (records := recent_pieces(desk)):
        return {}
    vectors = np.array([decision.inputs(whole_faces(record)).vector for record in records])
    return {member.operator: member.learner.confidences(vectors).argmax(axis=1) for member in decision.panel.members}


def _running(desk: Desk) -> Grading:
    return desk.revisions.load(desk.revisions.active().revision).grading
