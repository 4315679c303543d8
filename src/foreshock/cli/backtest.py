"""``foreshock backtest``."""

import textwrap
from pathlib import Path
from typing import Annotated

import typer

from foreshock.cli import options

_SHOCKS_LISTED = 15


def backtest(
    replay: Annotated[Path, typer.Argument(help="The folder that a replay wrote.")],
    index: Annotated[
        str | None,
        typer.Option(metavar="SYMBOL", help="The price for keys that are not prices."),
    ] = None,
    key: Annotated[list[str] | None, typer.Option(help="Only this key. Repeatable.")] = None,
    score: Annotated[
        list[str] | None,
        typer.Option(metavar="MONITOR.METRIC", help="Propose thresholds for this score too."),
    ] = None,
    budget: Annotated[float, typer.Option(help="False alarms a year, for each key.")] = 0.3,
    pages: Annotated[
        float | None,
        typer.Option(
            help="Pages a year from each proposed rule, over all its keys: 12 unless given. If it "
            "is given, the files are replayed to fit Shock to it too."
        ),
    ] = None,
    most_time_on: Annotated[
        float, typer.Option(help="The largest share of days that a proposed rule is on.")
    ] = 0.25,
    fall: Annotated[float, typer.Option(help="The fall that makes an episode.")] = 0.10,
    window: Annotated[int, typer.Option(help="Trading days for the high and a warning.")] = 60,
    volatility: Annotated[
        float | None,
        typer.Option(help="The baseline's level; else one that is on as long as the rule."),
    ] = None,
    prices: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Judge against these closes instead.")
    ] = None,
    date_order: options.DateOrder = None,
    decimal: options.Decimal = None,
    sheet: options.Worksheet = None,
    column: options.ColumnNames = None,
    encoding: options.Encoding = None,
    where: options.Where = None,
) -> None:
    """Judge a replay's alerts against its shocks and falls, and propose settings."""
    from foreshock import analysis
    from foreshock.analysis import backtest_report as words
    from foreshock.analysis import shock_report
    from foreshock.analysis.terminal import as_page, as_text
    from foreshock.files import ReadOptions, read_series
    from foreshock.models.alarms import Terms

    reading = ReadOptions.from_flags(date_order, decimal, "UTC", sheet, column, encoding, where)
    result = analysis.backtest(
        replay,
        index=index,
        keys=key or (),
        scores=score or (),
        prices=read_series(prices, reading) if prices else None,
        budget=budget,
        pages=pages,
        most_time_on=most_time_on,
        volatility=volatility,
        terms=Terms(fall, window, near_high=fall / 2),
    )
    parts = []
    for test in result.shocks:
        caption, shocks = shock_report.listing(test, _SHOCKS_LISTED)
        parts += [
            f"{shock_report.heading(test)}\n{textwrap.fill(shock_report.definition(test), 100)}",
            as_text(test.rules, shock_report.FORMATS),
            f"{caption}\n{as_text(shocks, shock_report.FORMATS)}" if caption else "",
        ]
    parts += [
        *(textwrap.fill(note, 100) for note in result.shock_notes),
        f"{words.FALLS}\n{textwrap.fill(words.definition(result.terms), 100)}",
        as_text(result.rules, words.FORMATS) or "No risk rule can be judged.",
        textwrap.fill(words.advice(result), 100),
        *(
            f"{caption}\n{as_text(rows, words.FORMATS)}"
            for caption, rows in words.threshold_tables(result)
        ),
        words.desk_file(result),
        *(textwrap.fill(note, 100) for note in words.omissions(result)),
        textwrap.fill(words.CAVEAT, 100),
        f"Report: {words.write_report(result, replay / 'backtest.html')}",
    ]
    print(as_page(parts))
