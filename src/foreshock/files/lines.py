"""Text files, compressed or not, in blocks of whole lines."""

import gzip
import io
import zipfile
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import IO

import numpy as np

from foreshock.errors import InputError
from foreshock.files.options import MAX_LINE_BYTES, MAX_STREAMED_BYTES, check_size

BLOCK_BYTES = 4 * 2**20
_ENCRYPTED = 0x1
_DAMAGE = (gzip.BadGzipFile, zipfile.BadZipFile, EOFError, NotImplementedError, zlib.error)


def line_blocks(
    path: Path, encoding: str | None, line: int = 1, *, quoting: bool = False
) -> Iterator[tuple[int, bytes]]:
    """Blocks in UTF-8 from ``line`` on, each with the number of its first line.

    With ``quoting``, none ends inside quotes.
    """
    size, text = 0, ""
    try:
        with _unpacked(path) as packed:
            # Bad bytes are let through, to be found below where their line is known.
            file = io.TextIOWrapper(
                packed, encoding or "utf-8", None if encoding else "surrogateescape"
            )
            deque(islice(file, line - 1), maxlen=0)
            while text := file.read(BLOCK_BYTES):
                rest = file.readline(MAX_LINE_BYTES)
                if len(rest) == MAX_LINE_BYTES:
                    limit = f"the limit of {MAX_LINE_BYTES >> 20} MiB"
                    raise InputError(f"{path}, line {line + text.count('\n')}: longer than {limit}")
                text = (text.removeprefix("\ufeff") if line == 1 else text) + rest
                if quoting and '"' in text and text.count('"') % 2:
                    text += "".join(_until_quote_closes(file))
                check_size(str(path), size := size + len(text), MAX_STREAMED_BYTES)
                yield line, (block := text.encode())
                # Several times as fast as str.count, and other threads run meanwhile.
                line += int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord("\n")))
    except _DAMAGE as error:
        raise InputError(f"{path}: damaged archive: {error}") from None
    except UnicodeEncodeError as error:
        raise InputError(
            f"{path}, line {line + text.count('\n', 0, error.start)}: not UTF-8 text; save it as "
            "UTF-8, or name its encoding, as in --encoding cp1252 (Excel's CSV in the West) or "
            "--encoding utf-16"
        ) from None
    except UnicodeError as error:
        raise InputError(f"{path}: not {encoding} text ({error}); check --encoding") from None


def _until_quote_closes(file: IO[str]) -> Iterator[str]:
    """A stray quote, as in 5" pipe, never does, so this gives up at the limit for a line."""
    size = 0
    while size < MAX_LINE_BYTES and (line := file.readline(MAX_LINE_BYTES)):
        size += len(line)
        yield line
        if line.count('"') % 2:
            return


@contextmanager
def _unpacked(path: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    if path.suffix.lower() != ".zip":
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield file
        return
    with zipfile.ZipFile(path) as archive:
        # The World Bank packs notes beside its table, and macOS a shadow of each file.
        names = [
            name
            for name in archive.namelist()
            if name.lower().endswith(".csv") and not name.startswith(("Metadata_", "__MACOSX"))
        ]
        if len(names) != 1 or archive.getinfo(names[0]).flag_bits & _ENCRYPTED:
            raise InputError(f"{path}: does not hold exactly one open CSV file; unpack it first")
        with archive.open(names[0]) as file:
            yield file
