"""From a run's outcomes to its files: scores, alerts, notices and a report."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

import msgspec

from foreshock.diagnostics import Diagnostic, by_seriousness
from foreshock.engine import Engine, Outcome
from foreshock.engine.incidents import Incidents
from foreshock.files import Timeline
from foreshock.progress import progress
from foreshock.replays.inputs import INPUTS_FILE, Inputs
from foreshock.replays.long_form import COLUMNS, LongForm
from foreshock.replays.plot_data import PlotData
from foreshock.replays.report import Run, build_report
from foreshock.replays.score_store import ScoreStore
from foreshock.reports.folder import REPLAY, OutputFolder
from foreshock.reports.recorded_closes import ClosesWriter
from foreshock.reports.recorded_rules import write_rules
from foreshock.times import DAY, MINUTE, NEVER, format_time

CLOSE_UP_SPAN = 5 * DAY
CLOSE_UP_GRAIN = 5 * MINUTE
"""A run shorter than the span has too few bars to plot, and is plotted at this grain instead."""


class Recorder:
    """Give it every outcome of an engine, then call ``finish``.

    Until then the folder keeps what it held, so a run that fails leaves no half of a result.
    ``notes`` head the report. ``every_step`` writes each step's scores instead of each bar's.
    """

    def __init__(
        self,
        engine: Engine,
        folder: Path | str,
        *,
        title: str = "Replay",
        notes: Sequence[str] = (),
        every_step: bool = False,
    ) -> None:
        self.folder = Path(folder)
        self.incidents = Incidents()
        self.diagnostics: list[Diagnostic] = []
        self.run = Run(engine, title, notes, self.incidents.all, NEVER, NEVER)
        self._held = held = ExitStack()
        self._output = held.enter_context(OutputFolder(folder, REPLAY))
        self._draft = self._output.draft
        self._alerts = held.enter_context((self._draft / "alerts.jsonl").open("wb"))
        self._notices = held.enter_context((self._draft / "notices.jsonl").open("wb"))
        self.closes = held.enter_context(closing(ClosesWriter(engine.desk, self._draft)))
        """Add to it the events of a run that has no timeline."""
        self._bars = self.store = held.enter_context(closing(ScoreStore(engine.desk)))
        if every_step:
            self.store = held.enter_context(closing(ScoreStore(engine.desk, int(engine.desk.step))))
        self._close_up = held.enter_context(closing(ScoreStore(engine.desk, CLOSE_UP_GRAIN)))
        self._stores = list(dict.fromkeys([self._bars, self.store, self._close_up]))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._held.close()

    @property
    def moves(self) -> Sequence[str]:
        """What ``finish`` did to the folder's other files."""
        return self._output.notes

    def record(self, outcome: Outcome) -> None:
        run = self.run
        run.first, run.last = outcome.time if run.first == NEVER else run.first, outcome.time
        if run.last - run.first > CLOSE_UP_SPAN and self._close_up in self._stores:
            self._stores.remove(self._close_up)
        for scores in outcome.scores:
            for store in self._stores:
                store.add(scores)
        for alert in outcome.alerts:
            self._alerts.write(alert.to_json() + b"\n")
            self.incidents.add(alert)
        for notice in outcome.notices:
            fields = msgspec.structs.asdict(notice) | {"time": format_time(notice.time)}
            self._notices.write(msgspec.json.encode(fields) + b"\n")

    def finish(self, timeline: Timeline | None = None, inputs: Inputs | None = None) -> Path:
        """Write the files and return the report's path. ``timeline`` is what was replayed."""
        if timeline is not None:
            self.run.inputs, self.diagnostics = timeline.inputs, list(timeline.diagnostics)
            for events in timeline:
                self.closes.add(events)
        self.closes.close()
        if inputs is not None:
            (self._draft / INPUTS_FILE).write_bytes(msgspec.json.encode(inputs))
        self.diagnostics = by_seriousness([*self.diagnostics, *self.run.engine.diagnostics()])
        self.run.diagnostics = self.diagnostics
        plots = self._write_scores()
        with progress("Drawing the report"):
            build_report(self.run, plots).write(self._draft / "report.html")
        if not self._notices.tell():
            (self._draft / "notices.jsonl").unlink()
        write_rules(self.run.engine, self._draft)
        self._alerts.close()
        self._notices.close()
        self._output.publish()
        return self.folder / "report.html"

    def _write_scores(self) -> list[PlotData]:
        plotted = self._close_up if self._close_up in self._stores else self._bars
        featured = self.run.featured_keys()
        stores = list(dict.fromkeys([self.store, plotted]))
        with (
            (self._draft / "scores.csv").open("wb") as file,
            progress("Writing scores", len(stores)) as advance,
        ):
            file.write(",".join(COLUMNS).encode() + b"\n")
            long_form = LongForm(self.store)
            plots = {source: PlotData(source, featured) for source in plotted.sources()}
            for store in stores:
                for share, batches in store.batches():
                    if store is self.store:
                        long_form.write(batches, file.write)
                    for batch in batches if store is plotted else ():
                        plots[batch.source].add(batch)
                    advance(share)
        return list(plots.values())
