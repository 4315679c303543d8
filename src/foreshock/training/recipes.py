"""Finding a recipe, applying the command line's changes to it, and running its method."""

import importlib
import importlib.util
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import msgspec

from foreshock.errors import InputError, MissingExtraError
from foreshock.files import ReadOptions
from foreshock.models import SHIPPED
from foreshock.reports.folder import OutputFolder

_METHODS = {
    "bnn_banking": "risks.banking.training",
    "bnn_market": "risks.market.training",
    "bnn_recession": "risks.rates.training",
    "fuzzy_network": "training.fuzzy_network",
    "graph_network": "risks.invest.training.graph_network",
    "invest": "risks.invest.training",
    "loss_capital": "risks.operational.training.loss_capital",
    "nac": "training.nac",
    "nac_study": "training.nac_study",
    "operational_risk": "risks.operational.training.operational_risk",
    "shock": "risks.shock.training",
}
"""The module that has each method's ``train`` and ``evaluate``. Some need torch to import."""
_EXTRAS = {"torch": "train", "sklearn": "train", "arch": "demo", "skfolio": "demo"}


@dataclass(frozen=True)
class Job:
    """One run of ``train`` or ``evaluate``."""

    name: str
    """The recipe file's stem, which also names the files written."""
    method: str
    settings: dict[str, Any]
    """The recipe as changed by the command line, without ``method``."""
    folder: Path
    """Where the recipe file is."""
    data: tuple[Path, ...]
    out: Path
    reading: ReadOptions = field(default_factory=ReadOptions)
    """What the data files cannot say about themselves."""
    notes: list[str] = field(default_factory=list)
    """What was left out of the data, or assumed. The command prints them first."""

    def recipe[Recipe](self, kind: type[Recipe]) -> Recipe:
        """The settings as the method's own struct; a mistake is reported with its field."""
        try:
            return msgspec.convert(self.settings, kind)
        except msgspec.ValidationError as error:
            raise InputError(f"recipe {self.name}: {str(error).replace('`$.', '`')}") from None

    def find(self, file: str | None = None) -> Path:
        """A data file: one given by ``--data``, in a folder given by it, or beside the recipe.

        With no name, it is the one file given. ``package:arch/data/wti/wti.csv.gz`` names a file
        inside an installed package.
        """
        if file is None:
            if len(self.data) != 1 or not self.data[0].is_file():
                raise InputError(f"recipe {self.name} needs one data file: pass --data FILE")
            return self.data[0]
        if file.startswith("package:"):
            return in_package(file.removeprefix("package:"))
        for path in self._places(file):
            if path.is_file():
                return path
        searched = ", ".join(map(str, self.data)) or "the recipe's folder"
        raise InputError(
            f"recipe {self.name} needs {file}, which is not in {searched}; pass --data with the "
            "folder that holds it (docs/data.md says where to get the built-in recipes' data)"
        )

    def output(self, file: str) -> Path:
        """Where to write a result. It reaches the user's folder once the run has succeeded."""
        return self.out / file

    def _places(self, file: str) -> Iterator[Path]:
        for given in self.data:
            if given.is_dir():
                yield given / file
                yield given / Path(file).name
                yield from (child / file for child in sorted(given.iterdir()))
            elif given.name == Path(file).name:
                yield given
        yield self.folder / file


def built_in_recipes() -> list[str]:
    return sorted(
        path.stem for path in SHIPPED.glob("*.toml") if {"method", "extends"} & {*_read(path)}
    )


def load_job(
    recipe: str | Path,
    data: Sequence[Path] = (),
    out: Path = Path(),
    changes: Mapping[str, Any] | None = None,
    reading: ReadOptions | None = None,
) -> Job:
    """``recipe`` is a file or a built-in name; ``changes`` maps dotted keys to new values."""
    path = _locate(str(recipe), Path())
    for given in data:
        if not given.exists():
            raise InputError(f"--data {given} does not exist")
    settings = _extended(path)
    for key, value in (changes or {}).items():
        *parents, last = key.split(".")
        table = settings
        for parent in parents:
            table = table.setdefault(parent, {})
            if not isinstance(table, dict):
                raise InputError(f"cannot set {key}: {parent} is not a table in {path.name}")
        table[last] = value
    method = settings.pop("method", None)
    if not isinstance(method, str):
        raise InputError(f'{path} names no method; start it with method = "fuzzy_network"')
    return Job(path.stem, method, settings, path.parent, tuple(data), out, reading or ReadOptions())


def parse_change(text: str) -> tuple[str, Any]:
    """``KEY=VALUE``, where the value is TOML or else plain text.

    >>> parse_change("tables.prior_rows=50"), parse_change("label=fraud")
    (('tables.prior_rows', 50), ('label', 'fraud'))
    """
    key, equals, value = text.partition("=")
    if not equals or not key.strip():
        raise InputError(f"--set {text} is not of the form KEY=VALUE")
    try:
        return key.strip(), tomllib.loads(f"value = {value}")["value"]
    except tomllib.TOMLDecodeError, RecursionError:
        return key.strip(), value


def run(job: Job, action: Literal["train", "evaluate"]) -> str:
    """Run the job's method and return its summary with the files that it wrote."""
    try:
        module = _METHODS.get(job.method)
        method = importlib.import_module(f"foreshock.{module}") if module else None
        if (step := getattr(method, action, None)) is None:
            if hasattr(method, other := "train" if action == "evaluate" else "evaluate"):
                raise InputError(f"recipe {job.name} is only for `foreshock {other}`")
            raise InputError(f"recipe {job.name}: there is no method {job.method!r} to {action}")
        with OutputFolder(job.out, action, job.name, job.data) as folder:
            summary = step(job := replace(job, out=folder.draft, notes=[]))
            wrote = [f"Wrote {path}" for path in folder.publish()]
        return "\n".join([*job.notes, summary, *wrote, *folder.notes])
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in _EXTRAS:
            raise
        raise MissingExtraError(package, _EXTRAS[package]) from None


def _locate(recipe: str, folder: Path) -> Path:
    path = folder / recipe
    if path.suffix != ".toml":
        path = SHIPPED / f"{path.name.replace('-', '_')}.toml"
    if not path.is_file():
        raise InputError(
            f"{recipe} is neither a .toml recipe file nor one of the built-in recipes: "
            + ", ".join(built_in_recipes())
        )
    return path


def _extended(path: Path, children: tuple[Path, ...] = ()) -> dict[str, Any]:
    """A recipe's settings, laid over those of the recipe that it ``extends``."""
    if path.resolve() in children:
        raise InputError(f"{path} extends itself")
    settings = _read(path)
    if "extends" not in settings:
        return settings
    parent = _locate(str(settings.pop("extends")), path.parent)
    return _overlay(_extended(parent, (*children, path.resolve())), settings)


def _overlay(base: Any, changes: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {key: _overlay(base.get(key), value) for key, value in changes.items()}


def _read(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid UTF-8 TOML: {error}") from None


def in_package(file: str) -> Path:
    """The path of ``package/folder/file`` in an installed package."""
    package, _, inside = file.partition("/")
    # Looked up, never imported: only its data is wanted.
    found = importlib.util.find_spec(package) if package.isidentifier() else None
    if found is None and package in _EXTRAS:
        raise MissingExtraError(package, _EXTRAS[package])
    if found is None or found.origin is None:
        raise InputError(f"package:{file} names a package that is not installed")
    return Path(found.origin).parent / inside
