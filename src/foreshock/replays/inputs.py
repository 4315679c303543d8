"""``inputs.json``: the files that a replay read, so that it can run again with other settings."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from foreshock.desk import Desk, load_desk
from foreshock.errors import InputError
from foreshock.files import ReadOptions, Source

INPUTS_FILE = "inputs.json"


class InputFile(msgspec.Struct, frozen=True):
    path: str
    """From the replay's folder, so that the two can be moved together."""
    digest: str


class Inputs(msgspec.Struct, frozen=True):
    config: InputFile | None
    sources: list[tuple[str, InputFile]]
    reading: ReadOptions


def inputs_of(
    folder: Path, config: object, sources: Sequence[tuple[str, Source]], reading: ReadOptions
) -> Inputs | None:
    """None if any of them cannot be read again, as a DataFrame or a pipe cannot."""

    def described(source: object) -> InputFile:
        if not isinstance(source, str | os.PathLike) or not (path := Path(source)).is_file():
            raise ValueError(source)
        # A key may come from the file's name, so a link keeps its own.
        place = os.path.relpath(path.parent.resolve() / path.name, folder.resolve())
        return InputFile(place, _digest(path))

    try:
        files = [(kind, described(source)) for kind, source in sources]
        return Inputs(None if config is None else described(config), files, reading)
    except ValueError:
        return None


def read_inputs(folder: Path) -> tuple[Desk, list[tuple[str, Source]], ReadOptions]:
    """Raises ``InputError`` unless every file is still as the replay read it."""

    def unchanged(file: InputFile) -> Path:
        path = Path(os.path.normpath(folder.resolve() / file.path))
        if not path.is_file() or _digest(path) != file.digest:
            raise InputError(f"{path} has changed or gone since the replay")
        return path

    try:
        inputs = msgspec.json.decode((folder / INPUTS_FILE).read_bytes(), type=Inputs)
    except FileNotFoundError:
        raise InputError("the replay did not record files that it could read again") from None
    except msgspec.DecodeError as error:
        raise InputError(f"{folder / INPUTS_FILE} is damaged ({error})") from None
    desk = load_desk(unchanged(inputs.config) if inputs.config else None)
    return desk, [(kind, unchanged(file)) for kind, file in inputs.sources], inputs.reading


def _digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
