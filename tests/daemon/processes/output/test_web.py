"""Defects across the cuts of a web: from the cutter through real inspection to the lengths' results."""

import numpy as np
import pytest
import tomli_w
from msgspec.structs import replace

from oksa_daemon.boards import generate_board
from oksa_daemon.cameras.camera import Strip
from oksa_daemon.cameras.cutters import ByLength
from oksa_daemon.config.pieces import PieceSettings
from oksa_daemon.faults import Fault, Reason
from oksa_daemon.ipc.messages import FaceReport
from oksa_daemon.processes.output.grader import result_of
from oksa_daemon.processes.output.pieces import PieceTracker
from oksa_daemon.processes.worker.web import keep_own_rows
from oksa_fastpath import Inspector
from oksa_fastpath.grading import load_rules

ROWS = 400


def web_with_a_crack(first, end):
    web = generate_board(2, length=6 * ROWS, defects=0).pixels
    web[first:end, 300:304] //= 5
    return web


class Faces:
    def __init__(self, web, overlap_rows):
        self.is_open, self.rows, self.images = False, 0, []
        self.settings = PieceSettings(by="length", rows=ROWS, overlap_rows=overlap_rows)
        ByLength(self.settings, self, False).cut(Strip(web))

    def announce(self):
        pass

    def begin(self, lead_rows=0):
        self.is_open, self.rows, self.lead_rows, self.strips = True, 0, lead_rows, []

    def write(self, pixels, last):
        self.strips.append(pixels)
        self.rows, self.is_open = self.rows + len(pixels), not last
        if last:
            self.images.append((np.concatenate(self.strips), range(self.lead_rows, self.rows - self.settings.overlap)))


def reports(recipe, web, overlap_rows=64):
    inspector = Inspector(recipe)
    for image, own in Faces(web, overlap_rows).images:
        inspection = inspector.inspect_face(image)
        report = FaceReport(inspection.face, "worker-1", (0, 0), b"", 0, 0)
        keep_own_rows(report, inspection.blocks.image, own, inspector)
        yield report


def longest_mm(face):
    return max((defect.bbox_mm[3] for defect in face.defects), default=0)


@pytest.mark.parametrize("overlap_rows", [256, 64, 0])
@pytest.mark.parametrize(("first", "end"), [(644, 957), (500, 812), (700, 1700)])
def test_a_crack_counts_whole_in_every_length_that_it_touches(recipe, first, end, overlap_rows):
    web, tracker, left = web_with_a_crack(first, end), PieceTracker(1, 1, deadline=9, join=0.1), []
    whole = longest_mm(Inspector(recipe).inspect_face(web).face)
    assert whole == pytest.approx((end - first) * 0.3, abs=3)
    for report in reports(recipe, web, overlap_rows):
        tracker.report(tracker.issue(tracker.begin(0, "r", 0), 0, "worker-1"), report, 0)
        left += tracker.finished(0)
    assert len(left) >= 5
    for index, piece in enumerate(left):
        face, is_cracked = piece.reports[0].face, first < (index + 1) * ROWS and end > index * ROWS
        assert face.length_mm == ROWS * 0.3
        if is_cracked and (overlap_rows or end - index * ROWS > 32):  # without an overlap, a stub is too small to see
            assert longest_mm(face) == pytest.approx(whole, abs=5)
        assert is_cracked or longest_mm(face) < 30
        assert all(0 <= defect.bbox[1] < defect.bbox[1] + defect.bbox[3] <= ROWS for defect in face.defects)


@pytest.mark.parametrize("next_length", ["late", "spoiled"])
@pytest.mark.parametrize(("limit", "reason"), [("count = 9", Reason.GRADED), ("largest_length = 200", Reason.TOO_LONG)])
def test_a_crack_whose_end_is_not_seen_passes_only_if_its_length_does_not_matter(
    recipe, tmp_path, next_length, limit, reason
):
    measure, _, most = limit.partition(" = ")
    classes = [*recipe.boundaries.class_names[1:], "unknown"]
    best = {"name": "A", "accept": True, "limit": [{"classes": classes, "measure": measure, "max": int(most)}]}
    (tmp_path / "rules.toml").write_text(tomli_w.dumps({"grade": [best, {"name": "reject", "accept": False}]}))
    grading = replace(recipe.grading, rules=load_rules(tmp_path / "rules.toml"))
    tracker = PieceTracker(1, 1, deadline=9, join=0.1)
    first, second = (tracker.issue(tracker.begin(0, "r", began), 0, "worker-1") for began in (0, 5))
    tracker.report(first, next(reports(recipe, web_with_a_crack(300, 700))), 0)
    assert not list(tracker.finished(8))
    if next_length == "spoiled":
        tracker.spoil(second, Fault(Reason.LOST_FRAME, "lost"))
    piece = next(tracker.finished(8.996 if next_length == "late" else 8))
    assert result_of(piece, grading)[0] == reason
