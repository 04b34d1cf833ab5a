"""Importing what only an extra installs."""

import importlib
from typing import Any


def import_extra(module: str, extra: str, feature: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(
            f"{feature} needs {module.split('.')[0]}. Install the extra: pgmpy_hd[{extra}]."
        ) from error
