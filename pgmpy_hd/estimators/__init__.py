"""The classes that pgmpy sees."""

import warnings

with warnings.catch_warnings():
    # This module of pgmpy imports one that pgmpy itself has deprecated; users can do nothing.
    warnings.filterwarnings("ignore", "`pgmpy.estimators", FutureWarning)
    import pgmpy.inference  # noqa: F401
