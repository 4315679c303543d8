"""The options that several commands take."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from foreshock.desk import Desk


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
Config = Annotated[Path | None, typer.Option(metavar="FILE", help="The desk file.")]
Configs = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="A desk file. Repeatable.")
]
Broker = Annotated[
    str | None,
    typer.Option(
        metavar="HOST:PORT",
        envvar="FORESHOCK_BROKERS",
        help="Bootstrap addresses, separated by commas, in place of the desk file's.",
    ),
]


def load_desks(paths: Sequence[Path | None] | None, broker: str | None) -> list[Desk]:
    """The desks in these files, or the default one, pointed at ``broker`` if it is given."""
    from msgspec.structs import replace

    from foreshock.desk import load_desk

    # The commands report what goes wrong; kafka-python would log each of its retries as well.
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    desks = [load_desk(path) for path in paths or [None]]
    if not broker:
        return desks
    brokers = tuple(address.strip() for address in broker.split(","))
    try:
        return [replace(desk, kafka=replace(desk.kafka, brokers=brokers)) for desk in desks]
    except ValueError as error:
        raise typer.BadParameter(str(error), param_hint="--broker") from None


def event_files(**given: list[Path] | None) -> list[tuple[str, Path]]:
    """Each file after its kind of event."""
    if not any(given.values()):
        raise typer.BadParameter("give at least one of " + ", ".join(f"--{k}" for k in given))
    return [(kind, path) for kind, paths in given.items() for path in paths or ()]
