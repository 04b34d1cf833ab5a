"""Workbooks, Parquet, gzip, Polars and Arrow give what their CSV gives."""

import csv
import datetime
import gzip
import sys

import openpyxl
import polars as pl
import pyarrow.parquet as pq
import pytest
from helpers import fit, network
from pandas.testing import assert_frame_equal

import pgmpy_hd as hd
from pgmpy_hd.files.cases.frames import as_frame
from pgmpy_hd.files.cases.grids import read_grid
from pgmpy_hd.files.cases.reader import read_texts

DAY = datetime.date(2020, 3, 1)
COLUMNS = {
    "IDnum": [7, 5, 9],
    "A": ["NA", "None", "*"],
    "Code": ["007", "7", None],
    "Gaps": [1, None, 3],
    "Soft": ["{a 0.8, b 0.2}", "a", '5" nail'],
    "Day": [DAY, None, DAY],
    "NumCases": [1.5, 2.5, 3.5],
}
TABLE = pl.DataFrame(COLUMNS)
ROWS = [list(COLUMNS), *map(list, TABLE.rows())]


@pytest.fixture
def expected(tmp_path):
    TABLE.write_csv(tmp_path / "cases.csv")
    return hd.read_cases(tmp_path / "cases.csv")


def workbook(path, **sheets):
    book = openpyxl.Workbook()  # its first sheet stays empty
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


@pytest.mark.parametrize("titles", [[], [["Pilot"], []], [["Pilot"], ["Saved", DAY], []]])
@pytest.mark.parametrize("indent", [0, 2])
def test_a_workbook_and_its_csv(tmp_path, expected, titles, indent):
    rows = [[None] * indent + row for row in [*titles, *ROWS[:2], [], *ROWS[2:]]]
    with open(tmp_path / "saved.csv", "w", newline="") as file:
        csv.writer(file).writerows(
            row + [None] * (indent + len(COLUMNS) - len(row)) for row in rows
        )
    paths = workbook(tmp_path / "cases.XLSX", Data=rows), tmp_path / "saved.csv"
    for path in paths:
        assert_frame_equal(hd.read_cases(path), expected)
    assert read_grid(paths[0]) == read_grid(paths[1])


def test_parquet_and_gzip(tmp_path, expected):
    pq.write_table(TABLE.to_arrow(), tmp_path / "a.Parquet")
    TABLE.to_pandas().set_index("A").to_parquet(tmp_path / "indexed.parquet")
    (tmp_path / "a.csv.GZ").write_bytes(gzip.compress(TABLE.write_csv().encode()))
    for name in ("a.Parquet", "indexed.parquet", "a.csv.GZ"):
        assert_frame_equal(hd.read_cases(tmp_path / name), expected)


@pytest.mark.parametrize(
    "table",
    [TABLE, TABLE.lazy(), TABLE.to_arrow(), TABLE.cast({"A": pl.Categorical})],
    ids=["polars", "lazy", "arrow", "categorical"],
)
@pytest.mark.filterwarnings("ignore:Netica forbids")
def test_tables(tmp_path, expected, table):
    assert_frame_equal(as_frame(table), expected)
    model = network(nodes=["Gaps"])
    model.fit(table, estimator=(estimator := hd.HyperDirichletEstimator()))
    assert estimator.counts_["Gaps"].iloc[0].to_dict() == {1: 1.5, 3: 3.5}
    hd.write_cases(table, tmp_path / "out.cas.gz")
    assert_frame_equal(hd.read_cases(tmp_path / "out.cas.gz"), expected)


def test_enums_truths_and_long_integers():
    columns = {"E": ["hi", "lo", "hi"], "B": [True, None, False], "L": [2**53 + 1, None, 2**53]}
    table = pl.DataFrame(columns).cast({"E": pl.Enum(["lo", "mid", "hi"])})
    states = {node: list(c) for node, c in fit(network(nodes="EBL"), table).counts_.items()}
    assert states["E"] == ["lo", "mid", "hi"]
    assert states["B"] == [False, True]
    assert len(states["L"]) == 2


def test_several_sheets(tmp_path, expected):
    path = workbook(tmp_path / "a.xlsx", Notes=[["Read me"]], Data=ROWS)
    with pytest.raises(hd.InputError, match="several sheets.*'Notes', 'Data'"):
        hd.read_cases(path)
    with pytest.raises(hd.InputError, match="no sheet is named 'Dta'.*'Data'"):
        hd.read_cases(path, sheet="Dta")
    with pytest.raises(hd.InputError, match="has no sheets"):
        hd.read_cases(tmp_path / "cases.csv", sheet="Data")
    assert_frame_equal(hd.read_cases(path, sheet="Data"), expected)


def test_formulas_and_errors_are_not_silently_missing(tmp_path):
    with pytest.raises(hd.InputError, match="no value is stored for the formula in B2"):
        hd.read_cases(workbook(tmp_path / "a.xlsx", Data=[["A", "B"], [1, "=A2"]]))
    with pytest.warns(hd.DataWarning, match="B2 is #N/A"):
        hd.read_cases(workbook(tmp_path / "a.xlsx", Data=[["A", "B"], [1, "#N/A"]]))


@pytest.mark.parametrize("name", ["a.xlsx", "a.parquet", "a.csv.gz"])
@pytest.mark.parametrize(
    "content", [b"", b"A,B\nx,y\n", gzip.compress(b"A,B\nx,y\n", mtime=0)[:-9]]
)
def test_damaged_files(tmp_path, name, content):
    with pytest.raises(FileNotFoundError):
        hd.read_cases(tmp_path / name)
    (tmp_path / name).write_bytes(content)
    with pytest.raises(hd.InputError, match=f"{name}.*(damaged|empty)"):
        hd.read_cases(tmp_path / name)


@pytest.mark.parametrize(
    ("name", "module", "extra"),
    [("a.xlsx", "openpyxl", "excel"), ("a.parquet", "pyarrow.parquet", "parquet")],
)
def test_a_missing_extra_is_named(monkeypatch, tmp_path, name, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=rf"pgmpy_hd\[{extra}\]"):
        hd.read_cases(name)
    with pytest.raises(hd.InputError, match="writes text"):
        hd.write_cases(TABLE, tmp_path / name)


def test_the_texts_of_a_parquet_file_are_not_taken_for_numbers(tmp_path):
    pl.DataFrame({"who": ["1.1", "1.10", "07", None]}).write_parquet(tmp_path / "a.parquet")
    texts = read_texts(tmp_path / "a.parquet", "utf-8", sheet=None)
    assert texts["who"].tolist() == ["1.1", "1.10", "07", ""]
