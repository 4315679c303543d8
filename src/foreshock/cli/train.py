"""``foreshock train`` and ``foreshock evaluate``."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import typer

from foreshock.cli import options

type Action = Literal["train", "evaluate"]

ACTIONS: dict[Action, str] = {
    "train": "Fit a model from a recipe.",
    "evaluate": "Judge a recipe out of sample, beside its baselines.",
}


def command_for(action: Action) -> Callable[..., None]:
    def command(
        name: Annotated[str, typer.Argument(help="A built-in recipe's name, or a recipe file.")],
        data: Annotated[
            list[Path] | None, typer.Option(help="A data file, or a folder of them. Repeatable.")
        ] = None,
        out: Annotated[Path, typer.Option(help="The folder to write to.")] = Path("out"),
        label: Annotated[str | None, typer.Option(help="The column to predict.")] = None,
        positive: Annotated[
            str | None, typer.Option(help="The label's value that counts as the event.")
        ] = None,
        protocol: Annotated[
            str | None, typer.Option(help="How rows are held out, such as walk_forward.")
        ] = None,
        change: Annotated[
            list[str] | None,
            typer.Option("--set", metavar="KEY=VALUE", help="Change a recipe setting. Repeatable."),
        ] = None,
        date_order: options.DateOrder = None,
        decimal: options.Decimal = None,
        sheet: options.Worksheet = None,
        encoding: options.Encoding = None,
        where: options.Where = None,
    ) -> None:
        from foreshock.files import ReadOptions
        from foreshock.training.recipes import load_job, parse_change, run

        named = {"label": label, "positive": positive, "protocol": protocol}
        changes = dict(map(parse_change, change or []))
        changes |= {key: value for key, value in named.items() if value is not None}
        reading = ReadOptions.from_flags(date_order, decimal, "UTC", sheet, None, encoding, where)
        job = load_job(name, data or [], out, changes, reading)
        print(run(job, action))

    return command
