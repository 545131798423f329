from pathlib import Path

import pytest

from oksa_fastpath.errors import OksaError
from oksa_tools.decision.label_sheet import read_label_sheet

IMAGES = [Path("/data/day 1/ä.jpg"), Path("/data/day 1/0042.png"), Path("/data/day 1/c.png"), Path("/data/day 2/c.png")]
CLEAN = [(IMAGES[0], True, "anna", 0.8), (IMAGES[1], False, None, 1.0)]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "sheet.csv").write_bytes(text.encode(encoding))
        return read_label_sheet(tmp_path / "sheet.csv", IMAGES, {"A": True, "C-": False})

    return read


@pytest.mark.parametrize(
    "text",
    [
        "file,verdict,operator,confidence\nä.jpg,good,anna,0.8\n0042.png,bad,,\n",
        "\ufeffFile Name;Label;Operator;Confidence\r\nÄ.JPG;OK;Anna ;0,8\r\n42;NOK\r\n;;;\r\n",
        "Shift report, week 2\n\nnote\tConfidence (%)\tImage\tGrade\tGrader\nx\t80\tä\ta\tANNA\n\n\t100\t0042\tc-\t\n",
        'sep=,\n"image", "Reject?", "inspector", "certainty"\n'
        '"C:\\x\\day 1\\ä.jpg", FALSE, anna, "80 %"\nday 1/0042.png, 1\n',
        "file,verdict,operator,confidence\na\u0308.jpg,good,anna,8E-01\n0042.png,bad,,\n",
        "file,accept,operator,confidence\rä.jpg,yes,anna,.8\r"
        "file,accept,operator,confidence\r0042.png,0\rday 2/c.png,\r",
    ],
)
def test_a_sheet_as_people_save_it_reads_like_a_clean_one(read, text):
    assert read(text) == CLEAN


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ä.jpg,good", "no row of headings"),
        ("file,verdict\n", "no row has a verdict"),
        ("file,verdict\n\nä.jpg,1", "line 3: '1' could mean good or bad"),
        ("file,verdict\nä.jpg,so-so", "line 2: 'so-so' is not a verdict.*A, C-"),
        ("file,verdict\nc.png,good", "could be .*day 1.* or .*day 2"),
        ("file,verdict\nd.png,good", "no image is named 'd.png'"),
        ("file,label,grade\nä.jpg,good,A", "'label' and 'grade' could each be the verdict"),
        ("file,verdict,confidence\nä.jpg,good,0,8", "more cells than headings"),
        ("file,verdict,confidence\nä.jpg,good,120", "the confidence is '120'"),
        ("file,verdict,confidence\nä.jpg,good,80\n42,bad,1", "line 3: the confidence 1 is ambiguous"),
        ('file,verdict\n"ä.jpg,good\n42,bad', "not a CSV file"),
    ],
)
def test_a_doubtful_sheet_is_refused_with_the_cause(read, text, message):
    with pytest.raises(OksaError, match=message):
        read(text)


def test_the_first_of_numbered_images_is_found_as_0(tmp_path):
    (sheet := tmp_path / "sheet.csv").write_text("file,verdict\n0,good")
    assert read_label_sheet(sheet, [Path("/data/0000.png")], {})[0].image.name == "0000.png"


def test_another_encoding_is_named(read):
    with pytest.raises(OksaError, match="save it as UTF-8"):
        read("file,verdict\nä.jpg,good", "cp1252")


def test_grades_that_differ_in_a_sign_stay_apart(tmp_path):
    grades = {"B": True, "B (recut)": False, "B?": False, "c": True, "C": False}
    images, sheet = [Path("/data/0.png")], tmp_path / "sheet.csv"
    sheet.write_text("file,grade\n" + "\n".join(f"0,{cell}" for cell in [*grades, "b", "b(Recut)"]))
    assert [each.accept for each in read_label_sheet(sheet, images, grades)] == [*grades.values(), True, False]
    for cell, message in ("B (scrap)", "is not a verdict"), ("good?", "is not a verdict"), ("c_", "could be the grade"):
        sheet.write_text(f"file,grade\n0,{cell}")
        with pytest.raises(OksaError, match=message):
            read_label_sheet(sheet, images, grades)


@pytest.mark.parametrize("written", ["pine/2.png", "C:\\old\\day1\\3.png"])
def test_a_missing_images_verdict_does_not_go_to_its_namesake(tmp_path, written):
    (sheet := tmp_path / "sheet.csv").write_text(f"file,verdict\n{written},good")
    with pytest.raises(OksaError, match="no image is named"):
        read_label_sheet(sheet, [Path("/data/pine/1.png"), Path("/data/oak/2.png"), Path("/data/day2/3.png")], {})
