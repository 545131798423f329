"""Which pieces are worth an operator's look, and where operators differ."""

from collections import Counter, defaultdict
from itertools import combinations

import numpy as np

from oksa_daemon.api.feedback_calls import Disagreement, OperatorCounts, OperatorPair, ReviewItem, ReviewRequest
from oksa_daemon.processes.control.context import ControlContext
from oksa_daemon.processes.control.feedback.recent import recent_pieces, whole_faces
from oksa_daemon.records.record import Record
from oksa_daemon.store.feedback import FeedbackStore, Verdict
from oksa_fastpath.grading import Grading
from oksa_fastpath.grading.assessment import Assessment

RECENT_VERDICTS = 5000
MAX_OPERATORS = 24  # the most active ones
MAX_DISPUTES = 100


class ReviewQueue:
    """Ranks the recent pieces. Each is assessed once for a revision, since the queue is fetched after every verdict."""

    def __init__(self, context: ControlContext, feedback_store: FeedbackStore) -> None:
        self._context, self._feedback_store = context, feedback_store
        self._opinions: dict[tuple[str, int], tuple[bool, float]] = {}  # by revision and record

    def least_certain(self, request: ReviewRequest) -> list[ReviewItem]:
        """Return the recent pieces without a verdict that the running revision is least certain of."""
        operator = request.operator and " ".join(request.operator.split()).casefold()
        answered = {
            (verdict.boot, verdict.piece)
            for verdict in self._feedback_store.latest(RECENT_VERDICTS)
            if not operator or verdict.operator == operator
        }
        revision = self._context.revisions.active().revision
        grading, known, opinions, items = self._context.revisions.repaint(revision).grading, self._opinions, {}, []
        for record in recent_pieces(self._context, request.with_images):
            if (record.boot, record.piece) not in answered:
                key = revision, record.id
                accept, certainty = opinions[key] = known.get(key) or _opinion(record, grading)
                items.append(ReviewItem(record=record, accept=accept, certainty=certainty))
        self._opinions = opinions  # a new dict, as other requests read the old one
        return sorted(items, key=lambda item: item.certainty)[: request.count]


def _opinion(record: Record, grading: Grading) -> tuple[bool, float]:
    assessment = Assessment(grading.rules, whole_faces(record))
    if decision := grading.decision:
        accept, certainty = assessment.opinion(decision, assessment.inputs(decision))
    else:
        accept, certainty = assessment.rules_accept, assessment.rules_certainty()
    return assessment.would_pass(accept), round(certainty, 3)


def disagreement(context: ControlContext, feedback_store: FeedbackStore) -> Disagreement:
    """Compare the operators by their recent verdicts, and by what their personal classifiers predict."""
    by_piece: dict[tuple[int, int], list[Verdict]] = defaultdict(list)
    by_operator: dict[str, dict[tuple[int, int], Verdict]] = defaultdict(dict)
    verdicts = feedback_store.latest(RECENT_VERDICTS)
    for verdict in verdicts:
        by_piece[verdict.boot, verdict.piece].append(verdict)
        by_operator[verdict.operator][verdict.boot, verdict.piece] = verdict
    names = sorted(name for name, _ in Counter(verdict.operator for verdict in verdicts).most_common(MAX_OPERATORS))
    predictions = _personal_predictions(context) if len(names) > 1 else {}

    def operator(name: str) -> OperatorCounts:
        group = by_operator[name].values()
        rejected = sum(not verdict.accept for verdict in group)
        overruled = sum(verdict.accept != verdict.line_accept for verdict in group)
        return OperatorCounts(name=name, verdicts=len(group), rejected=rejected, overruled=overruled)

    def pair(first: str, second: str) -> OperatorPair:
        both = by_operator[first].keys() & by_operator[second].keys()
        differed = sum(by_operator[first][piece].accept != by_operator[second][piece].accept for piece in both)
        known = first in predictions and second in predictions
        predicted = float((predictions[first] != predictions[second]).mean()) if known else None
        return OperatorPair(first=first, second=second, both_judged=len(both), differed=differed, predicted=predicted)

    disputes = [group for group in by_piece.values() if len({verdict.accept for verdict in group}) > 1]
    return Disagreement(
        operators=list(map(operator, names)),
        pairs=[pair(*two) for two in combinations(names, 2)],
        disputes=disputes[:MAX_DISPUTES],
    )


def _personal_predictions(context: ControlContext) -> dict[str, np.ndarray]:
    """Classify the recent pieces for each operator. This compares even those who never see the same piece."""
    decision = _running(context).decision
    if decision is None or not (records := recent_pieces(context)):
        return {}
    vectors = np.array([decision.inputs(whole_faces(record)).vector for record in records])
    return {member.operator: member.learner.confidences(vectors).argmax(axis=1) for member in decision.ensemble.members}


def _running(context: ControlContext) -> Grading:
    return context.revisions.load(context.revisions.active().revision).grading
