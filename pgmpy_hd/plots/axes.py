"""What the pictures share."""

from typing import Any

from pgmpy_hd.extras import import_extra

BLUE, ORANGE, GREY = "#0072b2", "#d55e00", "#777777"


def from_matplotlib(module: str) -> Any:
    return import_extra(f"matplotlib.{module}", "plot", "A picture")


def axes_or_new(ax: Any, height: float = 3.6) -> Any:
    if ax is None:
        ax = from_matplotlib("pyplot").subplots(figsize=(7, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(name: object, width: int = 40) -> str:
    """Make a user's name a label of limited width in which no dollar sign starts a formula."""
    text = "".join(character if character.isprintable() else " " for character in str(name))
    if len(text) > width:
        text = f"{text[: width // 2]}…{text[-((width - 1) // 2) :]}"
    return text.replace("$", r"\$")


def percent(chance: float) -> str:
    """Spell a probability so that only certainty reads as 0 or 100."""
    if chance <= 0 or chance > 1 - 1e-12:
        return f"{abs(chance):.0%}"
    return "<0.1%" if chance < 0.001 else ">99.9%" if chance > 0.999 else f"{chance:.1%}"


def legend(ax: Any, entries: list[tuple[Any, str]]) -> None:
    """Put the legend beside the axes, where it hides nothing."""
    handles, labels = zip(*entries, strict=True)
    # Older versions of matplotlib drop a label that starts with an underscore.
    texts = [f" {label}" if label.startswith("_") else label for label in labels]
    ax.legend(
        handles, texts, frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1)
    )
