"""The ``foreshock`` command.

Each command imports what it needs only when it runs, so that ``--help`` answers at once.
"""

import gc
import sys
from collections.abc import Callable

import typer

from foreshock.cli import dashboards, dead_letters, demo, live, model, query, replay, train
from foreshock.cli.backtest import backtest
from foreshock.cli.commands import retire
from foreshock.errors import ForeshockError


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Streaming early warning for risk desks.",
        no_args_is_help=True,
        add_completion=False,
        # Pretty tracebacks can show local variables, and those can hold secrets.
        pretty_exceptions_enable=False,
    )
    command: Callable[..., None]
    for command in demo.demo, replay.replay, backtest, query.query, dashboards.monitors:
        app.command()(command)
    for action, purpose in train.ACTIONS.items():
        app.command(action, help=purpose)(train.command_for(action))
    for command in live.doctor, live.topics, live.worker, live.publish, retire:
        app.command()(command)
    app.command("test-page")(live.send_page)
    app.command()(replay.replay_log)
    app.command()(demo.demo_feed)
    app.command("compile")(demo.compile_kernels)
    for group in model.group, dead_letters.group, dashboards.group:
        app.add_typer(group, no_args_is_help=True)
    return app


def main() -> None:
    # Imports and replays make millions of objects that live on. Searching them for cycles as
    # often as Python does by default costs a tenth of a short command.
    gc.set_threshold(50_000)
    try:
        build_app()(prog_name="foreshock")
    except (ForeshockError, OSError) as error:
        print(f"foreshock: {error}", file=sys.stderr)
        sys.exit(1)
