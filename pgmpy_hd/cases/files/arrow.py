"""Parquet files, and Arrow and Polars tables, as the DataFrame that their CSV would give."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import numpy as np
import pandas as pd

from pgmpy_hd.cases.files.formats import Expansion
from pgmpy_hd.cases.files.tables import TextColumn, with_plain_numbers
from pgmpy_hd.cases.headings import ID_COLUMN, is_heading
from pgmpy_hd.disk import FilePath
from pgmpy_hd.errors import InputError, placed, shown
from pgmpy_hd.extras import import_extra
from pgmpy_hd.tables.shape import flat_index

# What pandas infers of the columns that a CSV would spell out. The others stay as they are.
_SPELLED = ("string", "integer", "decimal", "date", "time", "datetime", "datetime64", "empty")
_UNNAMED_INDEX = re.compile(r"__null_dask_index__|__index_level_\d+__")
_TEXT_TYPES = ("string", "large_string")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class ArrowTable:
    """What `TextTable` is, for columns that have types."""

    frame: pd.DataFrame
    is_ours = False

    @property
    def headings(self) -> list[str]:
        return [str(name).strip() for name in self.frame]

    def texts(self, place: int) -> list[str]:
        cells = self.frame.iloc[:, place].astype(object)
        return [str(cell).strip() for cell in cells.where(cells.notna(), "")]

    def without(self, row: int) -> "ArrowTable":
        kept = self.frame.iloc[np.delete(np.arange(len(self.frame)), row)]
        return ArrowTable(kept.reset_index(drop=True) if kept.index.dtype.kind == "i" else kept)

    def errors(self) -> list[str]:
        return []

    def cases(self) -> pd.DataFrame:
        columns, index = [series for _, series in self.frame.items()], self.frame.index
        if ids := [place for place, c in enumerate(columns) if is_heading(c.name, ID_COLUMN)]:
            index = _spelled(columns.pop(ids[0])).labels().rename(ID_COLUMN)
        arrays = dict(enumerate(series.array for series in columns))
        places = [place for place, series in enumerate(columns) if _is_spelled(series)]
        texts = with_plain_numbers([_spelled(columns[place]) for place in places], ",")
        arrays.update(zip(places, map(TextColumn.values, texts), strict=True))
        names = flat_index(c.name.strip() if isinstance(c.name, str) else c.name for c in columns)
        return pd.DataFrame(arrays, index, copy=False).set_axis(names, axis=1)


def read_parquet(path: FilePath) -> ArrowTable:
    """Read a file, or a folder as Dask and Spark write it. Text stays text."""
    parquet = import_extra("pyarrow.parquet", "parquet", "Reading a Parquet file")
    arrow = import_extra("pyarrow", "parquet", "Reading a Parquet file")
    local = Path(path).resolve(strict=True)  # pyarrow would also follow a URL
    try:
        parts = _parts(local) if local.is_dir() else [local]
        _check_expansion(list(map(parquet.read_metadata, parts)), Expansion(*parts))
        tables = []
        for part in parts:
            # As dictionaries, a long text that many rows repeat is held once.
            schema = parquet.read_schema(part)
            index = (schema.pandas_metadata or {}).get("index_columns", [])
            texts = [f.name for f in schema if str(f.type) in _TEXT_TYPES and f.name not in index]
            with parquet.ParquetFile(part, read_dictionary=texts) as file:
                table = file.read()
            for folder in part.relative_to(local).parts[:-1]:  # such as Site=north
                name, _, value = map(unquote, folder.partition("="))
                if value and name not in table.column_names:
                    cells = arrow.repeat("" if value == _NO_PARTITION else value, len(table))
                    table = table.append_column(name, cells)
            tables.append(table)
        whole = arrow.concat_tables(tables, promote_options="permissive") if tables[1:] else table
        return ArrowTable(_as_pandas(whole))
    except InputError as error:
        raise placed(f"{path}: ", error) from None
    except (PermissionError, MemoryError):
        raise
    except (ValueError, TypeError, OSError, NotImplementedError) as error:
        cause = str(error).strip().rpartition("': ")[2]
        raise InputError(f"{path} is no Parquet file, or is damaged: {cause}") from None


def _parts(folder: Path) -> list[Path]:
    """List the files that hold rows, with part.2 before part.10."""
    if (folder / "_delta_log").exists():
        raise InputError("a Delta table also keeps deleted rows. Export it as plain Parquet.")
    files = [file.relative_to(folder) for file in folder.rglob("*") if file.is_file()]
    names = [str(f) for f in files if not any(p[0] in "._" and "=" not in p for p in f.parts)]
    if not names:
        raise InputError("the folder holds no Parquet file.")
    names.sort(key=lambda name: re.sub("[0-9]+", lambda digits: digits[0].zfill(20), name))
    return [folder / name for name in names]


def _check_expansion(contents: list[Any], expansion: Expansion) -> None:
    groups = [c.row_group(group) for c in contents for group in range(c.num_row_groups)]
    chunks = [group.column(place) for group in groups for place in range(group.num_columns)]
    expansion.check(sum(chunk.num_values for chunk in chunks), "cells")
    expansion.check(sum(chunk.total_uncompressed_size for chunk in chunks), "bytes")


def is_arrow(data: object) -> bool:
    """Recognise a table that gives Arrow's stream, or a lazy one of Polars."""
    kind = type(data)
    is_table = hasattr(kind, "__arrow_c_stream__") and hasattr(kind, "schema")
    return is_table or hasattr(kind, "collect_schema")


def from_arrow(table: Any) -> pd.DataFrame:
    return ArrowTable(_as_pandas(table)).cases()


def _as_pandas(table: Any) -> pd.DataFrame:
    arrow = import_extra("pyarrow", "parquet", "A Polars or Arrow table")
    if hasattr(table, "collect"):
        table = table.collect()
    if not hasattr(table, "to_pandas"):
        table = arrow.table(table)
    # Integers with gaps would become floats, which round the long ones.
    nullable = {arrow.int64(): pd.Int64Dtype(), arrow.uint64(): pd.UInt64Dtype()}
    frame = table.to_pandas(types_mapper=nullable.get)
    for name, kind in zip(frame, getattr(table, "dtypes", ()), strict=False):
        if str(kind).startswith("Enum"):  # older versions of Polars hand it over without its order
            frame[name] = frame[name].cat.set_categories(kind.categories.to_list(), ordered=True)
    for field in table.schema:  # in a file, they leave only this mark
        if b"_PL_ENUM_VALUES" in (getattr(field, "metadata", None) or ()):
            frame[field.name] = frame[field.name].cat.as_ordered()
    if _UNNAMED_INDEX.fullmatch(str(frame.index.name)):  # Dask counts anew in each part
        frame.index = frame.index.tolist() if frame.index.is_unique else range(len(frame))
    frame = frame.loc[:, [not _UNNAMED_INDEX.fullmatch(str(name)) for name in frame]]
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    return frame


def _is_spelled(series: pd.Series) -> bool:
    if isinstance(series.dtype, pd.CategoricalDtype):
        return not series.cat.ordered  # an order is the user's; other categories come as they fall
    return pd.api.types.infer_dtype(series) in _SPELLED


def _spelled(series: pd.Series) -> TextColumn:
    try:
        codes, distinct = pd.factorize(series)
    except TypeError:
        raise InputError(f"The column {shown(series.name)} must hold plain values.") from None
    texts = [text.strip() for text in distinct.astype(str)]
    if (codes < 0).any():
        codes = np.where(codes < 0, len(texts), codes)
        texts.append("")
    narrow = np.min_scalar_type(len(texts))
    return TextColumn(str(series.name), codes.astype(narrow), texts, [True] * len(texts))
