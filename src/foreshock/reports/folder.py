"""Writing one run's results to a folder that may hold those of others."""

import itertools
import tempfile
from collections.abc import Collection
from pathlib import Path
from typing import Self

import msgspec

from foreshock.errors import InputError

REPLAY = "replay"
REPLAY_FILES = (
    "alerts.jsonl",
    "scores.csv",
    "notices.jsonl",
    "rules.json",
    "closes.parquet",
    "inputs.json",
    "report.html",
    "backtest.html",
)
"""With those that later commands derive from them. The first marks a folder as a replay's."""

_RECORD = ".foreshock.json"
"""Which ``train`` or ``evaluate`` run wrote each file."""


class OutputFolder:
    """Write files in ``draft``, then ``publish``. A run that fails leaves the folder as it was.

    A run replaces all that the same command and recipe wrote before, so that nothing goes stale.
    Any other file in its way is renamed, so that nothing is lost. A replay's files keep their
    names, since ``backtest`` reads them, and so do ``inputs``: there the new file takes a prefix.
    """

    def __init__(
        self, path: Path | str, command: str, recipe: str = "", inputs: Collection[Path] = ()
    ) -> None:
        self.path, self._command, self._recipe = Path(path), command, recipe
        self._run = f"{command}-{recipe}" if recipe else command
        self._inputs = {file.resolve() for file in inputs}
        self.notes: list[str] = []
        """What ``publish`` did beyond writing the files under their usual names."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._scratch = tempfile.TemporaryDirectory(".part", ".", self.path)
        except OSError as error:
            raise InputError(
                f"cannot write to the folder {path} ({error.strerror}); choose another with --out"
            ) from None
        self.draft = Path(self._scratch.name)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._scratch.cleanup()

    def publish(self) -> list[Path]:
        """Move the draft's files into the folder, and return where they are."""
        names = sorted(file.name for file in self.draft.iterdir())
        owners = self._owners(names)
        kept = {name for name in owners if (self.path / name).resolve() in self._inputs}
        kept |= {name for name, run in owners.items() if run == REPLAY != self._run}
        earlier = [name for name, run in owners.items() if run == self._run and name not in kept]
        for name in earlier:
            del owners[name]
        for name in self._in_the_way(set(names) - kept, owners) - kept:
            run = owners.pop(name)
            owners[moved := _unused(f"{run or 'earlier'}-{name}", owners)] = run
            (self.path / name).rename(self.path / moved)
            self.notes.append(f"Kept the earlier {name} as {moved}.")
        written = []
        for name in names:
            final = _unused(f"{self._run}-{name}", owners) if name in kept else name
            if final != name:
                self.notes.append(f"The folder's {name} is not this run's, which is {final}.")
            written.append((self.draft / name).replace(self.path / final).name)
            owners[final] = self._run
        for name in sorted({*earlier} - {*written}):
            (self.path / name).unlink()
            self.notes.append(f"Removed {name}, which came from the run that this one replaces.")
        self._record(owners)
        return [self.path / name for name in written]

    def _owners(self, names: list[str]) -> dict[str, str]:
        """The run that wrote each of the folder's files, or nothing if that is unknown."""
        try:
            runs = msgspec.json.decode((self.path / _RECORD).read_bytes(), type=dict[str, str])
        except FileNotFoundError, msgspec.DecodeError:
            runs = {}
        if (self.path / REPLAY_FILES[0]).exists():
            runs |= dict.fromkeys(REPLAY_FILES, REPLAY)
        runs |= {name: self._run for name in names if self._is_named_after_recipe(name)}
        return {file.name: runs.get(file.name, "") for file in sorted(self.path.iterdir())}

    def _in_the_way(self, names: set[str], owners: dict[str, str]) -> set[str]:
        """Another recipe's results move together, or some would pass for this one's."""
        taken = names & owners.keys()
        rivals = {owners[name] for name in taken if owners[name].startswith(f"{self._command}-")}
        return taken | {n for n, run in owners.items() if run in rivals and not n.startswith(run)}

    def _is_named_after_recipe(self, name: str) -> bool:
        """A model and its card, which ``train`` and ``evaluate`` share."""
        return Path(name).stem == self._recipe and Path(name).suffix not in (".csv", ".html")

    def _record(self, owners: dict[str, str]) -> None:
        runs = {
            name: run
            for name, run in owners.items()
            if run not in ("", REPLAY) and not self._is_named_after_recipe(name)
        }
        if runs:
            (self.path / _RECORD).write_bytes(msgspec.json.encode(runs))
        else:
            (self.path / _RECORD).unlink(missing_ok=True)


def _unused(name: str, taken: Collection[str]) -> str:
    numbered = (Path(name).with_stem(f"{Path(name).stem}-{n}").name for n in itertools.count(2))
    return next(each for each in itertools.chain([name], numbered) if each not in taken)
