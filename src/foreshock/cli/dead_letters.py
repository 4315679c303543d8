"""``foreshock dead-letters``."""

from pathlib import Path
from typing import Annotated

import typer

from foreshock.cli import options
from foreshock.text import printable

_SHOWN_CHARACTERS = 200

group = typer.Typer(name="dead-letters", help="List or resend events that were set aside.")


@group.command("list")
def list_letters(
    config: options.Config = None,
    broker: options.Broker = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON Lines, to edit and give to `resend`.")
    ] = False,
) -> None:
    """Show the events that a desk set aside, with the reasons."""
    import msgspec

    from foreshock.streams.dead_letters import read_dead_letters

    count = 0
    for letter in read_dead_letters(*options.load_desks([config], broker)):
        count += 1
        if as_json:
            print(msgspec.json.encode(letter).decode())
        else:
            print(printable(f"{letter.time}  {letter.id}  {letter.reason}"))
            print(printable(f"    {letter.message[:_SHOWN_CHARACTERS]}"))
    if not as_json:
        print(f"Dead letters: {count:,}")


@group.command()
def resend(
    file: Annotated[
        Path | None,
        typer.Argument(help="Letters from `list --json`. By default, all those on the topic."),
    ] = None,
    config: options.Config = None,
    broker: options.Broker = None,
) -> None:
    """Send dead letters to their input topics again, if the desk now accepts them."""
    from foreshock.streams import dead_letters

    (desk,) = options.load_desks([config], broker)
    letters = dead_letters.load_dead_letters(file) if file else dead_letters.read_dead_letters(desk)
    results = dead_letters.resend(desk, letters)
    kept = [(letter, objection) for letter, objection in results if objection]
    for letter, objection in kept:
        print(printable(f"not sent  {letter.id}  {objection}"))
    print(f"Sent {len(results) - len(kept):,} of {len(results):,} dead letters.")
    raise typer.Exit(1 if kept else 0)
