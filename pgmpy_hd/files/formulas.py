"""Keeping a spreadsheet from running a user's text as a formula."""

from pgmpy_hd.cases.syntax import as_bound

FORMULA_STARTS = ("=", "+", "-", "@")
TEXT_MARK = "'"  # as one types it in a spreadsheet


def inert(label: object) -> str:
    """Mark as text whatever starts like a formula."""
    return TEXT_MARK * str(label).startswith(FORMULA_STARTS) + str(label)


def inert_cell(text: str, starts: tuple[str, ...] = FORMULA_STARTS) -> str:
    """As `inert`, also after blanks, but leave a number such as -1.5 a number."""
    risky = text.lstrip().startswith(starts) or text != text.lstrip()
    return TEXT_MARK + text if risky and as_bound(text) is None else text
