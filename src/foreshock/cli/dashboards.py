"""The commands that describe monitors: ``foreshock monitors`` and ``foreshock dashboards``."""

from pathlib import Path
from typing import Annotated

import typer

group = typer.Typer(name="dashboards", help="Build Grafana dashboards, and send them.")


def monitors() -> None:
    """Describe every installed monitor: its metrics, rules and settings."""
    from foreshock.reports.monitor_reference import monitor_reference

    print(monitor_reference(), end="")


@group.command()
def generate(
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Cover this desk, not every monitor.")
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="Gets dashboards/grafana and alerts/runbooks.")
    ] = Path(),
) -> None:
    """Write dashboards and runbooks from the monitors' declarations."""
    from foreshock.dashboards import catalogue
    from foreshock.dashboards.generate import generate as write
    from foreshock.desk import load_desk

    monitors = catalogue.of_desk(load_desk(config)) if config else catalogue.of_every_type()
    written = write(monitors, out)
    for folder in sorted({path.parent for path in written}):
        print(f"{folder}: {sum(path.parent == folder for path in written)} files")


@group.command()
def push(
    url: Annotated[str, typer.Option(help="Grafana's address.")],
    folder: Annotated[Path, typer.Argument(help="Holds the files.")] = Path("dashboards/grafana"),
) -> None:
    """Send dashboards to Grafana, with the token in FORESHOCK_GRAFANA_TOKEN."""
    from foreshock.dashboards.grafana.push import push as send

    for title in send(folder, url):
        print(f"Pushed {title}")
