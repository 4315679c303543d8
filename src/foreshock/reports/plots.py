"""The look of every plot, and its conversion to an image that a page can hold."""

import base64
import io
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.figure import Figure

COLOURS = {
    "blue": "#2563a8",
    "orange": "#d97b12",
    "green": "#2b8a6b",
    "red": "#c5303a",
    "purple": "#7a5aa6",
    "teal": "#3aa3c0",
    "brown": "#8c6248",
    "grey": "#7b8594",
}
"""In the order in which lines take them."""

_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": "#c4cad3",
    "axes.grid": True,
    "axes.labelcolor": "#4a5462",
    "axes.prop_cycle": f"cycler(color={list(COLOURS.values())})",
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "date.converter": "concise",
    "font.sans-serif": ["DejaVu Sans", "Verdana"],
    "font.size": 9,
    "grid.color": "#e9ecf0",
    "legend.frameon": False,
    "lines.linewidth": 1.2,
    "svg.fonttype": "none",
    "svg.hashsalt": "foreshock",  # The same plot gives the same bytes.
    "text.color": "#1b2430",
    "text.parse_math": False,  # Keys may hold dollar signs.
    "xtick.color": "#4a5462",
    "ytick.color": "#4a5462",
}
_NOT_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]")


@contextmanager
def house_style() -> Iterator[None]:
    # matplotlib takes a third of a second to import, which callers that draw nothing are spared.
    import matplotlib

    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        # The browser draws the text, with whatever fonts it needs.
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def image_address(figure: Figure) -> str:
    """The figure as the ``data:`` address of an SVG image."""
    from matplotlib.text import Text
    from matplotlib.ticker import LogFormatter, LogFormatterSciNotation

    # Logarithmic axes label themselves in TeX, which is off so that users' text stays text.
    for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)):
        if isinstance(axis.get_major_formatter(), LogFormatterSciNotation):
            axis.set_major_formatter("{x:g}")
        if isinstance(axis.get_minor_formatter(), LogFormatterSciNotation):
            axis.set_minor_formatter(LogFormatter())
    for text in figure.findobj(Text):
        text.set_parse_math(False)
    image = io.BytesIO()
    with house_style():
        figure.savefig(image, format="svg", dpi=150, metadata={"Date": None, "Creator": None})
    encoded = base64.b64encode(_NOT_XML.sub(b" ", image.getvalue())).decode()
    return f"data:image/svg+xml;base64,{encoded}"
