"""Whatever a user gives as cases, as a DataFrame."""

import os

import pandas as pd

from pgmpy_hd.errors import InputError
from pgmpy_hd.files.cases.arrow import from_arrow, is_arrow
from pgmpy_hd.files.cases.reader import read_cases


def as_frame(data: object) -> pd.DataFrame:
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, str | os.PathLike):
        return read_cases(data)
    if is_arrow(data):
        return from_arrow(data)
    package, name = type(data).__module__.partition(".")[0], type(data).__name__
    raise InputError(
        "data must be a pandas DataFrame, a Polars or Arrow table, or the path of a case file, "
        f"not {name if package == 'builtins' else f'a {package} {name}'}."
    )
