"""Learn the tables of a pgmpy Bayesian network from expert priors and imperfect data."""

import importlib
import importlib.resources
import re
from typing import Any

# The stub lists the public names, for type checkers and for us. Each is imported on first use, so
# that the command answers --help without importing pgmpy.
_STUB = importlib.resources.files(__name__).joinpath("__init__.pyi").read_text("utf-8")
_HOMES = {name: home for home, name in re.findall(r"from (\S+) import [(\s]*(\w+)", _STUB)}

__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    if _HOMES[name] == __name__:
        return importlib.import_module(f"{__name__}.{name}")
    return getattr(importlib.import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
