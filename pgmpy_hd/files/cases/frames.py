"""Whatever a user gives as cases, as a DataFrame."""

import os

import pandas as pd

from pgmpy_hd.errors import InputError
from pgmpy_hd.files.cases.reader import read_cases


def as_frame(data: object) -> pd.DataFrame:
    if isinstance(data, str | os.PathLike):
        return read_cases(data)
    if not isinstance(data, pd.DataFrame):
        raise InputError(
            f"data must be a pandas DataFrame or the path of a case file, not {type(data).__name__}."
        )
    return data
