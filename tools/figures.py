"""Words for a figure whose notebook gives it neither a caption nor alt text."""

import re

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend


def plain(text: str) -> str:
    """A label on one line, with TeX's commands read as words."""
    text = re.sub(r"\\(math\w+|text|rm)\b|[${}]", "", text)
    return " ".join(re.sub(r"\\(var|[,;!])?", " ", text).split())


def keys(legend: Legend | None) -> str:
    return "; ".join(plain(text.get_text()) for text in legend.get_texts()) if legend else ""


def panel(ax: Axes) -> str:
    labels = " against ".join(filter(None, map(plain, (ax.get_ylabel(), ax.get_xlabel()))))
    title = plain(ax.get_title() or ax.get_title("left"))
    text, shown = ": ".join(filter(None, (title, labels))), keys(ax.get_legend())
    return f"{text}, showing {shown}" if text and shown else text or shown


def describe(figure: Figure) -> str:
    """The titles, axis labels and legends as sentences. Empty if the figure has none."""
    parts = [plain(figure.get_suptitle()), *map(panel, figure.axes), *map(keys, figure.legends)]
    return " ".join(f"{part[0].upper()}{part[1:]}." for part in dict.fromkeys(parts) if part)
