"""One HTML page that holds its own styles and images, and runs no script."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, time
from importlib.resources import files
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2
import numpy as np
import pandas as pd

from foreshock.reports.plots import house_style, image_address

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PAGE_WIDTH_INCHES = 10.0


class Report:
    """A page built from top to bottom. Every string is shown as text, never as markup.

    >>> report = Report("Skill", "Out of sample, 2006 to 2009")
    >>> report.heading("Calibration")
    >>> with report.plot("Forecast against outcome") as axes:
    ...     _ = axes.plot([0, 1], [0, 1])
    >>> report.table(pd.DataFrame({"model": ["<ours>"], "AUC": [0.71]}))
    >>> "&lt;ours&gt;" in report.html()
    True
    """

    def __init__(self, title: str, subtitle: str = "") -> None:
        self.title = title
        self.subtitle = subtitle
        self._blocks: list[dict[str, Any]] = []

    def heading(self, text: str, level: int = 2) -> None:
        """Level 2 starts a section, which the page's contents list; level 3 divides one."""
        self._add("heading", text=text, level=level)

    def text(self, text: str) -> None:
        self._add("text", text=text)

    def note(self, *texts: str) -> None:
        """Caveats that the reader must not miss, such as that the data is simulated."""
        for text in texts:
            self._add("note", text=text)

    def facts(self, facts: Mapping[str, object]) -> None:
        """A row of headline figures, each under its label."""
        self._add("facts", facts={label: format_value(fact) for label, fact in facts.items()})

    def table(
        self, table: pd.DataFrame, caption: str = "", formats: Mapping[str, str] | None = None
    ) -> None:
        """The index is shown if it has a name. ``formats`` maps columns to specs like ``.1%``."""
        if any(name is not None for name in table.index.names):
            table = table.reset_index()
        specs = [(formats or {}).get(name, "") for name in table.columns]
        self._add(
            "table",
            caption=caption,
            columns=[str(name) for name in table.columns],
            numeric=[dtype.kind in "iuf" for dtype in table.dtypes],
            rows=[
                list(map(format_value, row, specs, strict=False))
                for row in table.itertuples(index=False)
            ],
        )

    @contextmanager
    def plot(
        self,
        caption: str = "",
        rows: int = 1,
        columns: int = 1,
        height: float | None = None,
        **subplots: Any,
    ) -> Iterator[Any]:
        """Give the block what ``Figure.subplots`` returns, and add what it draws there."""
        from matplotlib.figure import Figure

        with house_style():
            size = (_PAGE_WIDTH_INCHES, height or 1.2 + 2.0 * rows)
            figure = Figure(figsize=size, layout="constrained")
            yield figure.subplots(rows, columns, **subplots)
        self.figure(figure, caption)

    def figure(self, figure: Figure, caption: str = "") -> None:
        self._add("figure", address=image_address(figure), caption=caption)

    @contextmanager
    def folded(self, summary: str) -> Iterator[None]:
        """What the block adds stays hidden until the reader opens it."""
        outer, self._blocks = self._blocks, []
        try:
            yield
        finally:
            inner, self._blocks = self._blocks, outer
        self._add("folded", summary=summary, blocks=inner)

    def html(self) -> str:
        source = (files("foreshock.reports") / "page.html").read_text("utf-8")
        template = jinja2.Template(
            source, autoescape=True, trim_blocks=True, undefined=jinja2.StrictUndefined
        )
        return template.render(title=self.title, subtitle=self.subtitle, blocks=self._blocks)

    def write(self, path: Path | str) -> Path:
        path = Path(path)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(self.html(), "utf-8")
        return path

    def _add(self, kind: str, **content: Any) -> None:
        self._blocks.append({"kind": kind, **content})


def format_value(value: Any, spec: str = "") -> str:
    """A value for people. An unknown one is a dash.

    >>> [format_value(value) for value in (0.123456, 12345.6, 2008, 15420, None)]
    ['0.1235', '12,346', '2008', '15,420', '—']
    """
    if pd.isna(value) is True:
        return "—"
    if spec:
        return format(value, spec)
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if isinstance(value, int | float | np.number):
        # Four digits go without a separator, since they may be a year.
        return format(value, ",.0f" if 10_000 <= abs(float(value)) < 1e15 else ".4g")
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    return str(value)
