"""``foreshock compile``."""

import typer

from foreshock.cli.kafka import Configs, load_desks


def register(app: typer.Typer) -> None:
    @app.command("compile")
    def compile_kernels(config: Configs = None) -> None:
        """Compile the numeric kernels now, so that no worker has to. Run it when you install."""
        from foreshock.demo.warm_up import warm_up
        from foreshock.progress import progress

        with progress("Compiling"):
            for desk in load_desks(config, None):
                warm_up(desk)
        print("The kernels are compiled and cached.")
