from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from oksa_daemon.faults import Fault, Reason
from oksa_daemon.ipc.messages import FaceReport
from oksa_daemon.processes.output.pieces import PieceTracker
from oksa_fastpath.result import Face

REPORT = FaceReport(Face(defects=[], width_mm=1, length_mm=1), "worker-1", (0, 0), b"", 0, 0)
LOST = Fault(Reason.LOST_FRAME, "lost")
events = st.tuples(st.sampled_from(["begin", "report", "report", "spoil", "stale", "wait"]), st.integers(0, 99))


@given(st.lists(events, min_size=30, max_size=200))
def test_each_piece_leaves_once_in_order_in_time_and_whole_or_spoiled(script):
    pieces, now = PieceTracker(boot=2, faces=2, deadline=1.0, join=0.1), 0.0
    tickets, reported, spoiled, left = [], set(), set(), []
    for event, pick in [*script, *[("wait", 0)] * 5]:
        ticket = tickets[-1 - pick % min(len(tickets), 6)] if tickets else None
        if event == "begin":
            piece = pieces.begin(pick, "r", now)
            tickets += [pieces.issue(piece, face, "worker-1") for face in range(2)]
        elif event == "wait":
            now += 0.249
        elif ticket and event == "stale":
            pieces.report(replace(ticket, boot=1), REPORT, now)
        elif ticket and event == "report":
            pieces.report(ticket, REPORT, now)
            reported.add((ticket.piece, ticket.face))
        elif ticket:
            pieces.spoil(ticket, LOST)
            spoiled.add(ticket.piece)
        for piece in pieces.finished(now):
            left.append(piece.number)
            assert now <= piece.began + 1.0
            whole = {(piece.number, 0), (piece.number, 1)} <= reported and piece.number not in spoiled
            assert (piece.fault is None) == whole
    assert left == list(range(1, pieces.count + 1))


def test_a_report_after_the_deadline_does_not_pass():
    pieces = PieceTracker(1, 1, deadline=1.0, join=0.1)
    pieces.report(pieces.issue(pieces.begin(0, "r", 0.0), 0, "worker-1"), REPORT, 0.5)
    assert [piece.fault.reason for piece in pieces.finished(1.001)] == [Reason.LATE]


def test_faces_join_by_time_so_one_missed_face_spoils_one_piece():
    pieces = PieceTracker(1, 2, deadline=9.0, join=0.1)
    for face, began in (0, 0.0), (0, 0.15), (1, 0.16), (1, 0.30), (0, 0.35):
        if not (piece := pieces.joinable(face, began)):
            pieces.await_faces(piece := pieces.begin(0, "r", began))
        pieces.report(pieces.issue(piece, face, "worker-1"), REPORT, began)
    missing = Fault(Reason.FACE_MISSING, "camera 2: it did not see the piece")
    assert [piece.fault for piece in pieces.finished(0.4)] == [missing, None, None]
