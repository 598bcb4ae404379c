"""However a spreadsheet saves a shot list, it reads the same, and a bad row is named."""

import csv
import io
import sys

import pytest

from stokeslab.core import InputError
from stokeslab.storage.shot_list import read_shot_list
from stokeslab.storage.shot_list.rows import MAX_ROWS

CELLS = [
    ["object", "pose", "turntable_deg", "notes", "material"],
    ["Käse; alt, 5\" groß", "3", "22.5", "one\ntwo", "=wax"],
    ["mug", "side", "", "", ""],
]  # fmt: skip


def saved(cells=CELLS, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, **options).writerows(cells)
    return text.getvalue()


def read(tmp_path, content):
    path = tmp_path / "list.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return read_shot_list(path).rows


def with_numbers(pose, angle):
    return [CELLS[0], [CELLS[1][0], pose, angle, *CELLS[1][3:]], CELLS[2]]


SAVINGS = {
    "plain": saved(),
    **{f"by {one!r}": saved(separator=one) for one in ";\t|: "},
    "sep line": "sep=~\r\n" + saved(separator="~"),
    "quoted sep line": '"sep=;"\r\n' + saved(separator=";"),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "byte order mark": saved().encode("utf-8-sig"),
    "UTF-16": saved(separator="\t").encode("utf-16"),
    "UTF-16, big end": ("\ufeff" + saved()).encode("utf-16-be"),
    "code page": saved(separator=";").encode("cp1252"),
    "accents apart": saved().replace("ä", "a\u0308"),
    "old Mac": saved().replace("\r\n", "\r"),
    "no last line end": saved().rstrip(),
    "empty rows and columns": saved([[""] * 7, *([*row, "", ""] for row in CELLS), [], [""] * 7]),
    "title": saved([["Objects", ""], ["For March, by hand"], *CELLS], ";"),
    "headings": saved([[" OBJECT ", "Pose", "Turntable (°)", "Comment", "Material "], *CELLS[1:]]),
    "two lists joined": saved([*CELLS[:2], CELLS[0], CELLS[2]]),
    "a total": saved([*CELLS, ["Total:", "3", "22.5"]]),
    "row numbers": saved([[number or "", *row] for number, row in enumerate(CELLS)]),
    "decimal commas": saved(with_numbers("3,0", "22,50"), ";"),
    "floats": saved(with_numbers("3.0", "2.25E+01")),
    "kept as text": saved(with_numbers('="03"', "22.5°")).replace("=wax", "'=wax"),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_every_saving_reads_the_same(tmp_path, saving):
    cheese, mug = read(tmp_path, SAVINGS[saving])
    assert (cheese.scene.object, cheese.scene.pose) == (CELLS[1][0], "3")
    assert (cheese.turntable_deg, cheese.scene.notes) == (22.5, "one\ntwo")
    assert cheese.scene.fields == {"material": "=wax"}
    assert (mug.title, mug.turntable_deg, mug.scene.fields) == ("mug, side", None, {})


def test_one_column_is_a_list_and_its_commas_are_text(tmp_path):
    rows = read(tmp_path, 'Object\nmug, blue\n"a; b"\n\nlight object\n007\n')
    assert [row.title for row in rows] == ["mug, blue", "a; b", "light object", "007"]


def test_the_campaigns_columns(tmp_path):
    rows = read(tmp_path, "object,turntable,instrument,skip,light\nmug,-45,Rig,x,soft\nmug,0,,,\n")
    assert [(row.title, row.instrument, row.skipped) for row in rows] == [
        ("mug, -45°, soft", "rig", True),
        ("mug, 0°", "", False),
    ]


REFUSALS = [
    ('sep=;\n\nobject;notes\nmug;"a\nb"\n;\n;c\n', "Row 5 names no object"),
    ("object,pose\nmug,3\ncup,3\n MUG ,3.0\n", "Row 4 repeats row 2"),
    ("no.,object,notes\n1,mug,a\n2,mug,b\n", "Row 3 repeats row 2"),
    ("object,pose,,Pose\nmug,1,,2\n", "Row 1 .* 'pose' twice, in columns B and D"),
    ("object,turntable\nmug,22,5\n", "Row 2 has '5' in column C, which has no heading"),
    ("object,turntable\nmug,400\ncup,nan\n", "Row 2 .* '400'.* Row 3 .* 'nan'"),
    ("object,instrument\nmug,phone\n", "Row 2 .* neither sweep nor rig"),
    ("object,pose\n---,1\nmug,#REF!\n", "Row 2 names no object. Row 3 .* error #REF!"),
    ("object,skip\nmug,later\n", "Row 2 .* neither yes nor no"),
    ('object,notes\nmug,\ncup,"open\nbowl,\n', "Row 3 .* quotation mark"),
    ('object,pose\n"mug,1\ncup,2\nbowl",3\n', "Row 2 .* stray quote"),
    (f"object\n{'m' * 201}\n", "Row 2 has more than 200 letters"),
    ("object,pose\n" + ",1\n" * 11, "Row 9 names no object. And 3 more rows"),
    ("object,pose\n" + ",1\n" * (MAX_ROWS + 5), "10,005 rows, .* at most 10,000"),
    ("mug,1\ncup,2\n", "no column with the heading 'object'"),
    ("", "no column with the heading 'object'"),
    ("object,pose\n,\n", "no rows"),
    (b"PK\x03\x04\x14\x00", "is a workbook"),
    (b"\x89PNG\r\n\x00\x00", "is not text"),
]


@pytest.mark.parametrize(("content", "cause"), REFUSALS, ids=[cause for _, cause in REFUSALS])
def test_a_bad_list_is_refused_by_its_rows(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows knows its own code page")
@pytest.mark.parametrize(
    ("code_page", "names"),
    [
        ("cp1250", "hrníček talíř měkké kůň jabłko świeca Łódź cipő čaša cană ceaşcă"),
        ("cp1251", "кружка мяч"),
        ("cp1254", "kaşık"),
    ],
)
def test_another_code_page_is_not_read_as_western(tmp_path, code_page, names):
    for name in names.split():
        with pytest.raises(InputError, match=r"code page.*CSV UTF-8"):
            read(tmp_path, f"object\n{name}\n".encode(code_page))


@pytest.mark.skipif(sys.platform == "win32", reason="Windows knows its own code page")
def test_western_languages_are_read_side_by_side(tmp_path):
    names = "théière tête œuf créée Größe muñeca maçã botões caffè più nøgle skål £1 cm³ nº2 Ø12"
    rows = read(tmp_path, "\n".join(["object", *names.split()]).encode("cp1252"))
    assert [row.title for row in rows] == names.split()
