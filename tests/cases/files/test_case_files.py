import csv
import io
import json

import numpy as np
import pandas as pd
import pytest
from helpers import fit, network
from pandas.testing import assert_frame_equal

import pgmpy_hd as hd

CLEAN = "A\tB\tNumCases\nx\tlo\t1.5\ny\t*\t2\nx\thi\t3\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        path = tmp_path / "cases.cas"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return hd.read_cases(path, **options)

    return read


def test_a_clean_file(read):
    expected = {"A": list("xyx"), "B": ["lo", None, "hi"], "NumCases": [1.5, 2, 3]}
    assert_frame_equal(read(CLEAN), pd.DataFrame(expected).astype(dict.fromkeys("AB", "category")))


LAYOUTS = {
    "commas": "A, B, NumCases\nx,lo,1.5\ny,,2\nx,hi,3",
    "a lone blank": "A,B,NumCases\nx,lo,1.5\ny, ,2\nx,hi,3",
    "blanks": "  A   B NumCases  \n  x  lo      1.5\n  y   ?        2 \n  x  hi        3\n",
    "runs of tabs": "A\tB\tNumCases\nx\t\tlo\t1.5\ny\t\t*\t2\t\nx\t\thi\t3\n",
    "blanks and tabs": "A B NumCases\nx\tlo 1.5\ny *\t2\nx hi 3\n",
    "empty between tabs": CLEAN.replace("*", ""),
    "semicolons": "A;B;NumCases\nx;lo;1,5\ny;;2\nx;hi;3\n",
    "decimal commas between tabs": CLEAN.replace(".", ","),
    "quotes": '"A","B","NumCases"\n"x","lo","1.5"\n"y","*","2"\n"x","hi","3"\n',
    "comments": "// ~->[CASE-1]->~\n/* two\nlines */\n" + CLEAN.replace("2\n", "2 // note\n\n"),
    "byte-order mark": "\ufeff" + CLEAN,
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "blank rows": ",,\nA,B,NumCases\nx,lo,1.5\n,,\ny,,2\n\nx,hi,3\n,,\n",
    "trailing separators": "A,B,NumCases,\nx,lo,1.5,\ny,,2,,\nx,hi,3\n",
    "title": "Pilot study, spring\n\n" + CLEAN,
    "padded title": "Pilot study,,\nA,B,NumCases\nx,lo,1.5\ny,,2\nx,hi,3\n",
    "title over blanks": "The pilot study of 2020\n" + CLEAN.replace("\t", " "),
    "separator hint": "sep=;\nA;B;NumCases\nx;lo;1,5\ny;;2\nx;hi;3\n",
}


@pytest.mark.parametrize("name", LAYOUTS)
def test_layouts_give_the_same_frame(read, name):
    assert_frame_equal(read(LAYOUTS[name]), read(CLEAN))


@pytest.mark.parametrize("heading", ["A B NumCases", '"" "A" "B" "NumCases"'])
def test_row_names_of_r_become_the_index(read, heading):
    frame = read(heading + '\n"1" "x" "lo" 1.5\n"2" "y" * 2\n"3" "x" "hi" 3\n')
    assert_frame_equal(frame, read(CLEAN).set_axis([1, 2, 3]))


def test_idnum_is_the_index_in_any_case_and_may_repeat(read):
    frame = read(" IDNum\tA\n7\tx\n7\ty\n")
    assert (frame.index.name, list(frame.index), list(frame)) == ("IDnum", [7, 7], ["A"])


def test_what_needs_a_network_stays_text(read):
    cells = ["N/A", ">70", "5+-2", "None", "007", "[0, 10]", "~{a, b .2}", "{a, b}"]
    for separator in ", \t":
        text = "".join(f"{cell}{separator}x\n" for cell in ["A", *cells]).replace("x", "B", 1)
        assert list(read(text)["A"]) == cells


def test_cells_may_hold_blanks_separators_and_line_ends(read):
    assert list(read("Risk Region\tB\nSan Pablo Bay\t1\n")["Risk Region"]) == ["San Pablo Bay"]
    frame = read('A,Note\nx,"a, ""b""\n// c"\ny,http://example.org/d\n')
    assert list(frame["Note"]) == ['a, "b"\n// c', "http://example.org/d"]


def test_none_is_a_state(tmp_path):
    (tmp_path / "cases.cas").write_text("X\nNone\nHigh\nNone\n")
    estimator = fit(network(nodes="X"), tmp_path / "cases.cas")
    assert estimator.counts_["X"].iloc[0].to_dict() == {"High": 1, "None": 2}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("A,B,C\n// note\nx,y,z\nx,y\n", "line 4: the row has 2 cells, but line 1 has 3"),
        ("A,B\nx,y\nx,y,z\nx,y\n", "line 3: the row has 3 cells"),
        ("A,B\nx,y,z\nx,y,w\nx,y,z\n", "line 2: the row has 3 cells"),
        ("A B C\nx y\nx z\nx y\n", "line 2: the row has 2 cells"),
        ("0.5,1\n0.25,2\n", "line 1: expected a row of headings"),
        ("A\nx\n/* open", "line 3.*never closed"),
        ('A,B\nx,y\n"x,y\nx,y\n', "line 3: a quote is never closed"),
        ('A,B\nx,y\n"x,y\nx"x,y\n', "line 3: a quote is never closed"),
        ("A;NumCases\nx;1.200\ny;950\n", "'1.200' may mark thousands"),
        ("A\nx\né\n".encode("cp1252"), "line 3.*encoding="),
        ("A\nx\n".encode("utf-16"), "encoding="),
    ],
)
def test_bad_files_are_refused_by_line_and_cause(read, text, message):
    with pytest.raises(hd.InputError, match=message):
        read(text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_another_encoding(read, encoding):
    assert list(read("A\né\n".encode(encoding), encoding=encoding)["A"]) == ["é"]


def test_writing_is_the_inverse_of_reading(tmp_path):
    frame = pd.DataFrame(
        {
            "plain name": pd.Categorical(["a b", None, 'say "x", y // z']),
            "X": [hd.Likelihood({"a b": 0.1, "c": 1 / 3}), "c", hd.Likelihood({0: 1, 1: 1e-9})],
            "Y": pd.Categorical(["1,5", "[0, 10]", "a;b"]),
            "NumCases": [1, 0.1 + 0.2, np.nan],
        },
        index=pd.Index([5, 3, 3], name="IDnum"),
    )
    for part in (frame, frame[["plain name"]].reset_index(drop=True)):
        with pytest.warns(hd.DataWarning, match="Netica forbids"):
            hd.write_cases(part, tmp_path / "cases.cas")
        assert_frame_equal(hd.read_cases(tmp_path / "cases.cas"), part, check_exact=True)


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "cases.cas"
    path.write_text("old")
    with pytest.raises(UnicodeError), pytest.warns(hd.DataWarning):
        hd.write_cases(pd.DataFrame({"A": pd.Series(["\ud800"], dtype=object)}), path)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_real_case_files(reference):
    folder = reference / "netica"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        if expected["outcome"] == "cases":
            assert len(hd.read_cases(folder / name)) == expected["rows"], name
        elif name.endswith(".cas"):
            with pytest.raises(hd.InputError, match=r"line \d+: "):
                hd.read_cases(folder / name)


@pytest.mark.parametrize("name", [name for name in LAYOUTS if name != "comments"])
def test_long_files_read_as_short_ones_do(read, name):
    text = LAYOUTS[name].replace("\r\n", "\n").replace("\r", "\n").rstrip("\n") + "\n"
    body = text[text.index("\n", text.index("NumCases")) + 1 :]
    assert_frame_equal(read(text + body * 39), pd.concat([read(CLEAN)] * 40, ignore_index=True))


@pytest.mark.parametrize("separator", ",\t ")
@pytest.mark.parametrize("row", ["x,y", "x,y,z,w"])
def test_a_ragged_row_deep_in_a_long_file_is_found(read, separator, row):
    with pytest.raises(hd.InputError, match="line 102: the row has"):
        read(("A,B,C\n" + "x,y,z\n" * 100 + row + "\nx,y,z\n").replace(",", separator))


def test_a_quoted_separator_does_not_hide_a_short_row(read):
    with pytest.raises(hd.InputError, match="line 102: the row has 2"):
        read("A,B,C\n" + "x,y,z\n" * 100 + 'x,"y,z"\n')


@pytest.mark.parametrize("heading", ["Num Cases", "num_cases", "NUMCASES"])
def test_weights_are_found_under_a_loosely_typed_heading(read, heading):
    estimator = fit(network(nodes="A"), read(CLEAN.replace("NumCases", heading)))
    assert estimator.counts_["A"].iloc[0].to_dict() == {"x": 4.5, "y": 2}


def test_a_comma_that_may_mark_thousands_is_not_read_as_decimal(read):
    with pytest.raises(hd.InputError, match="'1,500': it must be a finite number"):
        fit(network(nodes="A"), read('A,Ticked,NumCases\nx,"1,2","1,500"\ny,3,20\n'))


def test_pieces_of_a_long_file_are_joined_by_label(read, monkeypatch):
    monkeypatch.setattr("pgmpy_hd.cases.files.text._PIECE", 150)
    with pytest.raises(hd.InputError, match="line 93: the row has 1"):
        read('A,B\n"two\nlines",x\n' + "a,b\n" * 89 + "a\n")
    cells = [f"0000000{i % 7 + i // 50}" for i in range(300)]
    assert list(read("A,B\n" + "".join(f"{cell},x\n" for cell in cells) + "\n" * 99)["A"]) == cells


@pytest.mark.parametrize("cells", [["007", "7"], ["True", "false"], ["\ufeffx", "x"]])
def test_plain_cells_keep_their_spelling(read, cells):
    assert list(read("A,B\n" + "".join(f"{cell},x\n" for cell in cells))["A"]) == cells


def test_cells_that_differ_after_a_line_end_stay_apart(read):
    assert list(read('A,B\n"a\nb",x\n"a\nc",x\n')["A"]) == ["a\nb", "a\nc"]


@pytest.mark.parametrize("heading", [2.5, "1e-3", "*", "{x"])
def test_a_heading_that_would_not_be_read_back_is_not_written(tmp_path, heading):
    with pytest.raises(hd.InputError, match="heading .* would be read as a value"):
        hd.write_cases(
            pd.DataFrame([[0, 1]], columns=pd.Index(["A", heading], dtype=object)),
            tmp_path / "a.cas",
        )
    assert not list(tmp_path.iterdir())


def test_a_workbook_gets_advice(tmp_path):
    (tmp_path / "cases.xls").write_bytes(b"PK\x03\x04\x14\x00\xa4")
    with pytest.raises(hd.InputError, match="Save it as .xlsx"):
        hd.read_cases(tmp_path / "cases.xls")


FORMULAS = [
    "=1+1",
    "'=1+1",
    "''+x",
    "@a b",
    "-x",
    "a,=1",
    "a;\n-b",
    '"=1"',
    "'x",
    "-1.5",
    "[-2,+a]",
]


@pytest.mark.filterwarnings("ignore:Netica forbids")
@pytest.mark.parametrize("name", ["a.csv", "a.TSV", "a.txt"])
def test_text_stays_text_in_a_spreadsheet_and_reads_back(tmp_path, name):
    frame = pd.DataFrame({"=A": FORMULAS, "B": FORMULAS}, pd.Index(FORMULAS, name="IDnum"))
    hd.write_cases(frame, path := tmp_path / name)
    assert_frame_equal(hd.read_cases(path), frame.astype("category"))
    for separator in ",;\t":
        rows = csv.reader(io.StringIO(path.read_text()), delimiter=separator)
        runs = [c for row in rows for c in row if c.lstrip(' "').startswith(tuple("=+-@"))]
        assert all(cell.startswith("-1.5") for cell in runs)


@pytest.mark.filterwarnings("ignore:Netica forbids")
def test_apostrophes_stay_in_all_other_files(read, tmp_path):
    for stamp in "", "// ~->[CASE-1]->~\n":
        assert list(read(stamp + "A\n'=1+1\n=2\n")["A"]) == ["'=1+1", "=2"]
    hd.write_cases(pd.DataFrame({"A": ["-3+-2"]}), tmp_path / "netica.cas")
    assert (tmp_path / "netica.cas").read_text() == "// ~->[CASE-1]->~\nA\n-3+-2\n"


@pytest.mark.parametrize("separator", ",;\t ")
def test_a_no_break_space_beside_a_name_is_none_of_it(read, separator):
    frame = read("A\xa0,B\nx\xa0,\u202fy\nx,y\n".replace(",", separator))
    assert frame.to_dict("list") == {"A": ["x", "x"], "B": ["y", "y"]}


@pytest.mark.parametrize("longest", [7, 8, 9, 15, 16, 17, 40])
@pytest.mark.parametrize("letter", ["a", "é"])
def test_cells_that_differ_only_in_their_last_letter_stay_apart(tmp_path, longest, letter):
    stems = [(letter * n).encode()[:n].decode(errors="ignore") for n in range(longest)]
    cells = [stem + last for stem in stems for last in "xy"]
    path = tmp_path / "cases.csv"
    path.write_text("A,B\n" + "".join(f"{cell},{cell[-1]}\n" for cell in cells), "utf-8")
    assert hd.read_cases(path).to_dict("list") == {"A": cells, "B": [c[-1] for c in cells]}


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("size", [7, 8, 9, 16, 17, 64, 65])
def test_cells_of_any_length_are_read_as_csv_writes_them(read, size, quoting):
    stem = "x" * (size - 2)
    cells = [stem + end for end in ("ab", "ac", "a", "é", ",b", '"b', "")]
    rows = np.random.default_rng(size).choice(cells, (200, 3)).tolist()
    csv.writer(file := io.StringIO(), quoting=quoting).writerows([list("ABC"), *rows])
    assert read(file.getvalue()).to_numpy().tolist() == rows


def test_a_stray_quote_joins_no_cells(read):
    above = "A,B,C\n" + "a,b,c\n" * 70
    assert list(read(above + '5","a,b","Big" dog\n').iloc[-1]) == ['5"', "a,b", "Big dog"]
    for line in '"a,"b,c', 'a,","c"', '","a",1,5', '",':
        with pytest.raises(hd.InputError, match="line 72: a quote is never closed"):
            read(f"{above}{line}\n")
