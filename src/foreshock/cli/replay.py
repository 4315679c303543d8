"""``foreshock replay`` and ``foreshock replay-log``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from foreshock.cli import options
from foreshock.text import printable

if TYPE_CHECKING:
    from foreshock.replays import Recorder

Out = Annotated[
    Path, typer.Option(metavar="DIR", help="Gets scores.csv, alerts.jsonl and report.html.")
]
EveryStep = Annotated[
    bool, typer.Option("--every-step", help="Write the scores of each step, not each bar.")
]


def replay(
    config: options.Config = None,
    prices: options.Prices = None,
    rates: options.Rates = None,
    claims: options.Claims = None,
    indicators: options.Indicators = None,
    positions: options.Positions = None,
    commands: options.Commands = None,
    out: Out = Path("replay"),
    every_step: EveryStep = False,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    timezone: options.Timezone = "UTC",
    sheet: options.Worksheet = None,
    column: options.ColumnNames = None,
    encoding: options.Encoding = None,
    where: options.Where = None,
) -> None:
    """Run history files through a desk, and see the alerts that it would have raised."""
    from foreshock.desk import load_desk
    from foreshock.files import ReadOptions, Timeline
    from foreshock.replays import Recorder, engine_for, outcomes
    from foreshock.replays.inputs import inputs_of

    sources = options.event_files(
        prices=prices,
        rates=rates,
        claims=claims,
        indicators=indicators,
        positions=positions,
        commands=commands,
    )
    reading = ReadOptions.from_flags(date_order, decimal, timezone, sheet, column, encoding, where)
    desk = load_desk(config)
    with Timeline(sources, reading) as timeline:
        engine = engine_for(desk, timeline, every_step)
        with Recorder(engine, out, every_step=every_step) as recorder:
            for outcome in outcomes(engine, timeline):
                recorder.record(outcome)
            report = recorder.finish(timeline, inputs_of(out, config, sources, reading))
            _summarise(f"{len(timeline):,} events", recorder, report)


def replay_log(
    config: options.Config = None,
    broker: options.Broker = None,
    out: Out = Path("replay"),
    every_step: EveryStep = False,
) -> None:
    """Run a desk's log again, and get what the live desk emitted."""
    from foreshock.progress import track
    from foreshock.replays import Recorder
    from foreshock.streams.connection import open_reader
    from foreshock.streams.log_replay import earliest_state, logged_frames

    (desk,) = options.load_desks([config], broker)
    with open_reader(desk.kafka) as reader:
        state = earliest_state(reader, desk)
        print(f"Replaying the log of desk {desk.name} from offset {state.log_offset:,}.")
        title = f"The log of desk {desk.name}"
        with Recorder(state.engine, out, title=title, every_step=every_step) as recorder:
            for frame in track(logged_frames(reader, state), "Replaying"):
                recorder.closes.add(frame.events)
                for outcome in state.engine.run(frame):
                    recorder.record(outcome)
            _summarise("the log", recorder, recorder.finish())


def _summarise(what: str, recorder: Recorder, report: Path) -> None:
    from rich.console import Console

    from foreshock.replays.summary import print_notes, print_pages

    console = Console(highlight=False, markup=False, emoji=False, soft_wrap=True)
    console.print(f"Replayed {what}.\n")
    print_pages(console, recorder.run)
    print_notes(console, recorder.diagnostics)
    for move in recorder.moves:
        console.print(f"Note: {printable(move)}", style="dim")
    console.print(f"\nReport: {report}", style="bold")
