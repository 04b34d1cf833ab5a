"""The built-in families, which a file may name."""

import importlib
import pkgutil
from functools import cache

from pgmpy_hd import families
from pgmpy_hd.families.family import Family


@cache
def built_in_families() -> dict[str, type[Family]]:
    """Find every public subclass of `Family` that a module of this folder defines."""
    found = {}
    for module in pkgutil.iter_modules(families.__path__, f"{families.__name__}."):
        for name, value in vars(importlib.import_module(module.name)).items():
            if isinstance(value, type) and issubclass(value, Family) and not name.startswith("_"):
                found[name] = value
    return {name: kind for name, kind in found.items() if kind.__module__ != Family.__module__}
