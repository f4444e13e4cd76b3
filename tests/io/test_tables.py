import pytest

from leafjax import LeafjaxError
from leafjax.io import tables
from leafjax.io.tables import read_headerless_counts, read_table


def read_points(tmp_path, content):
    path = tmp_path / "points.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    rows = read_table(path, ["image", "x", "y"])
    return [(row.text("image"), row.number("x"), row.whole_number("y")) for row in rows]


@pytest.mark.parametrize(
    "content",
    [
        "image,x,y\né.png,1.5,2\n",
        "\ufeffImage;X;Y\r\né.png;1,5;2,0\r\n;;\r\n",
        'My dots, 2026\n\n y , File name, x,notes\n2, é.png, "1,5","a, b"\n\n',
        "sep=;\nimage;x;y;;\né.png;1.5;2;;\nimage;x;y;;\n",
        "image,x,y\ré.png,15e-1,2",
        "image\tx\ty\né.png\t1.5\t2\n".encode("utf-16"),
        "image;x;y\né.png;1,5;2\n".encode("cp1252"),
    ],
)
def test_spreadsheet_habits_give_the_clean_result(tmp_path, content):
    assert read_points(tmp_path, content) == [("é.png", 1.5, 2)]


def test_rare_characters_in_utf_8_are_not_taken_for_another_encoding(tmp_path):
    assert (
        read_points(tmp_path, "image,x,y\n" + "骇扒疚紧骇,1,2\n" * 4) == [("骇扒疚紧骇", 1, 2)] * 4
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header line"),
        (b"PK\x05\x06" + bytes(18), "is no plain text"),
        ("image,x\na,1\n", "no header line"),
        ("image,x,y,X\na,1,2,3\n", "more than one x"),
        ("image,x,y\n\na,one,2\n", "line 3: x 'one' is not a plain number"),
        ("image,x,y\na,1e999,2\n", "not a plain number"),
        ("image,x,y\na,1,-2\n", "not a whole number"),
        ("image,x,y\na,1,2.5\n", "not a whole number"),
        ("image,x,y\na,1,5,2\n", "more cells"),
        ("image;x;y\na;1,234;2\n", "thousands"),
        ("image;x;y\na;1.234;2\na;0,5;2\n", "thousands"),
        ("image;x;y\na;1.234;2\n", "thousands"),
        ("image;x;y\na;1;2.000\n", "thousands"),
        (bytes(range(256)) * 9, "Save it as CSV"),
        (bytes.fromhex("d0cf11e0a1b11ae1") + bytes(504), "is no plain text"),
        ("image,x,y\na,1,2\n".encode("utf-16-le"), "Save it as CSV"),
    ],
)
def test_faults_name_their_cause(tmp_path, content, cause):
    with pytest.raises(LeafjaxError, match=cause):
        read_points(tmp_path, content)


def test_other_numbers_settle_the_decimal_mark(tmp_path):
    assert read_points(tmp_path, "image;x;y\na;1,234;2\na;0,5;2\n")[0] == ("a", 1.234, 2)


@pytest.mark.parametrize("text", ["1,234.25", "1.234,25", "1\xa0234,25", "1'234.25"])
def test_thousands_are_clear_beside_a_decimal_mark(tmp_path, text):
    assert read_points(tmp_path, f"image;x;y\na;{text};2\n") == [("a", 1234.25, 2)]


def test_a_space_or_apostrophe_is_no_decimal_mark(tmp_path):
    assert read_points(tmp_path, "image;x;y\na;1\xa0234;1'200\n") == [("a", 1234, 1200)]


def test_an_oversized_table_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "MOST_TABLE_BYTES", 5)
    with pytest.raises(LeafjaxError, match="larger than"):
        read_points(tmp_path, "image,x,y\n")


@pytest.mark.parametrize("top", ["", "file;leaves\n", "Set A1\n\n"])
def test_the_challenges_table_keeps_its_first_row(tmp_path, top):
    (tmp_path / "A1.csv").write_text(top + "p1_rgb.png; 15\np2_rgb.png;0\n")
    assert [r.whole_number("count") for r in read_headerless_counts(tmp_path / "A1.csv")] == [15, 0]


def read_cells(tmp_path, content, *required):
    (tmp_path / "t.csv").write_text(content)
    return [list(row.cells.values()) for row in read_table(tmp_path / "t.csv", required)]


@pytest.mark.parametrize("word", ["none", "NA", "Na", "-", "SD", "max", "Total", "nan", "mean"])
@pytest.mark.parametrize(
    ("header", "rest"),
    [("treatment,image,count", "a.jpg,4"), ("dose,row,col", "7,9"), ("image,x,y", "7,9")],
)
def test_words_are_kept_as_typed(tmp_path, caplog, word, header, rest):
    path, first = tmp_path / "t.csv", header.split(",")[0]
    path.write_text(f"{header}\n{word},{rest}\n5,1,2\n10,2,2\n{word},{rest}\n")
    assert [row.text(first) for row in read_table(path, [first])] == [word, "5", "10", word]
    assert not caplog.text


@pytest.mark.parametrize(
    ("data", "below"),
    [
        ("image,count\na.jpg,4\nb.jpg,7\n", "Total:,12\n"),
        ("image,count\na,4\nb,7\n", "Sum,11\nMax,7\n"),
        ("image;count\na;4\nb;7\n", "\nAverage;5,5\nSD;2,12\n"),
        ("treatment,image,count\nSD,a,4\nLD,b,7\n", "SD,,2.12\n"),
        (" ,X,Y\n1,2,4\n2,4,8\n", "Mean,3,6\nSD,1.414,2.828\nMin,2,4\nMax,4,8\n"),
        ("Label,X,Y\n,2,4\n,4,8\n", "Mean,3,6\nSD,1.414,2.828\nMin,2,4\nMax,4,8\n"),
        (" ,Label,X,Y\n1,,2,4\n2,,4,8\n", ",Mean,3,6\n,SD,1.414,2.828\n"),
        ("image,count\na,4\nb,7\n", "\ufeffImage,Count\n"),
    ],
)
def test_lines_that_are_no_data_are_passed_over_aloud(tmp_path, caplog, data, below):
    key = "count" if "count" in data else "x"
    clean = read_cells(tmp_path, data, key)
    assert len(clean) == 2
    assert not caplog.text
    assert read_cells(tmp_path, data + below, key) == clean
    assert "passed over line" in caplog.text


def test_a_missing_number_is_reported_and_a_word_is_refused(tmp_path, caplog):
    assert read_points(tmp_path, "image,x,y\nNA,NaN,#N/A\n") == [("NA", None, None)]
    assert "line 2: no number for x" in caplog.text
    for word in "-", "none":
        with pytest.raises(LeafjaxError, match="is not a plain number"):
            read_points(tmp_path, f"image,x,y\na,{word},1\n")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("a.jpg,1,2\nimage,x,y\nz.jpg,1,2\n", "line 1: a row stands above the header"),
        ("image,x,y\na,1,2\nimage,y,x\nb,2,1\n", "line 3: a second header"),
        ('image,x,y,note\na,1,2,"big\nb,1,2,\nc,1,2,\n', "line 2: a quotation mark"),
    ],
)
def test_rows_that_would_be_lost_are_refused(tmp_path, content, cause):
    with pytest.raises(LeafjaxError, match=cause):
        read_points(tmp_path, content)


def test_a_note_may_have_several_lines(tmp_path):
    content = 'image,x,y,note\na,1,2,"big,\nand dry"\n,,,\nb,3,4,\n'
    assert read_points(tmp_path, content) == [("a", 1, 2), ("b", 3, 4)]


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf"])
def test_an_empty_file_is_read_quietly(tmp_path, caplog, content):
    (tmp_path / "a.txt").write_bytes(content)
    assert tables.read_text(tmp_path / "a.txt") == ""
    assert not caplog.text
