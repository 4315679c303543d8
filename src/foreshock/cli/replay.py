"""``foreshock replay``, and the options that every command which reads event files takes."""

from collections import Counter
from pathlib import Path
from typing import Annotated, Any

import typer

from foreshock.text import printable


def _files(holding: str) -> Any:
    return typer.Option(metavar="FILE", help=f"A file of {holding}. Repeatable.")


def _reading(metavar: str, text: str, *names: str) -> Any:
    return typer.Option(*names, metavar=metavar, help=text, rich_help_panel="Reading files")


Prices = Annotated[list[Path] | None, _files("prices")]
Rates = Annotated[list[Path] | None, _files("rates")]
Claims = Annotated[list[Path] | None, _files("claims or losses")]
Indicators = Annotated[list[Path] | None, _files("slow figures, dated by publication")]
Positions = Annotated[list[Path] | None, _files("portfolio positions")]
Commands = Annotated[list[Path] | None, _files("operators' commands, such as model changes")]
DateOrder = Annotated[str | None, _reading("dmy|mdy", "For files that cannot settle 01/02/2024.")]
Decimal = Annotated[str | None, _reading("point|comma", "For files that cannot settle 1,234.")]
Timezone = Annotated[str, _reading("ZONE", "The zone of times that carry none.")]
Worksheet = Annotated[str | None, _reading("NAME", "For workbooks with several tables.")]
ColumnNames = Annotated[
    list[str] | None,
    _reading("FIELD=COLUMN", "The column that holds a field. Repeatable.", "--column"),
]
Encoding = Annotated[str | None, _reading("NAME", "For text that is not UTF-8, such as cp1252.")]
Where = Annotated[
    list[str] | None, _reading("COLUMN=VALUE", "Read only the rows that hold this. Repeatable.")
]


def register(app: typer.Typer) -> None:
    @app.command()
    def replay(
        config: Annotated[Path | None, typer.Option(metavar="FILE", help="The desk file.")] = None,
        prices: Prices = None,
        rates: Rates = None,
        claims: Claims = None,
        indicators: Indicators = None,
        positions: Positions = None,
        commands: Commands = None,
        out: Annotated[
            Path, typer.Option(metavar="DIR", help="Gets scores.csv, alerts.jsonl and report.html.")
        ] = Path("replay"),
        every_step: Annotated[
            bool, typer.Option("--every-step", help="Write the scores of each step, not each bar.")
        ] = False,
        date_order: DateOrder = None,
        decimal: Decimal = None,
        timezone: Timezone = "UTC",
        sheet: Worksheet = None,
        column: ColumnNames = None,
        encoding: Encoding = None,
        where: Where = None,
    ) -> None:
        """Run history files through a desk, and see the alerts that it would have raised."""
        from foreshock.desk import load_desk
        from foreshock.files import ReadOptions
        from foreshock.replays import replay_to_folder

        given = {"prices": prices, "rates": rates, "claims": claims}
        given |= {"indicators": indicators, "positions": positions, "commands": commands}
        sources = [(kind, path) for kind, paths in given.items() for path in paths or ()]
        if not sources:
            raise typer.BadParameter("give at least one of " + ", ".join(f"--{k}" for k in given))
        options = ReadOptions.from_flags(
            date_order, decimal, timezone, sheet, column, encoding, where
        )
        summary = replay_to_folder(load_desk(config), sources, options, out, every_step)
        print(f"Replayed {summary.events:,} events. Alerts fired: {len(summary.incidents):,}")
        fired = Counter(f"{incident.rule} ({incident.route})" for incident in summary.incidents)
        for rule, count in fired.most_common():
            print(f"{count:>9,}  {rule}")
        for note in (*summary.diagnostics, *summary.moves):
            print(f"Note: {printable(str(note))}")
        print(f"Report: {summary.report}")
