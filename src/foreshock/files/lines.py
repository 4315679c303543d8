"""Text files, compressed or not, in blocks of whole lines."""

import codecs
import gzip
import io
import zipfile
import zlib
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from foreshock.errors import InputError
from foreshock.files.options import MAX_LINE_BYTES, MAX_STREAMED_BYTES, check_size

BLOCK_BYTES = 4 * 2**20
_ENCRYPTED = 0x1


def line_blocks(
    path: Path, encoding: str | None, quoting: bool = False
) -> Iterator[tuple[int, bytes]]:
    """Blocks in UTF-8, with the number of their first line.

    With ``quoting``, none ends inside quotes.
    """
    line, size, rest = 1, 0, b""
    try:
        with _unpacked(path) as packed:
            file = io.TextIOWrapper(packed, encoding, newline="") if encoding else packed
            while read := file.read(BLOCK_BYTES):
                more = read.encode() if isinstance(read, str) else read
                block = rest + more if size else more.removeprefix(codecs.BOM_UTF8)
                size += len(more)
                check_size(str(path), size, MAX_STREAMED_BYTES)
                end = _last_row_end(block, quoting) if len(read) == BLOCK_BYTES else len(block)
                block, rest = block[:end], block[end:]
                if block:
                    yield line, block
                    line += _count(block, "\n") or _count(block, "\r")
                if len(rest) >= MAX_LINE_BYTES:
                    raise InputError(
                        f"{path}, line {line}: longer than the limit of {MAX_LINE_BYTES >> 20} MiB"
                    )
    except (
        gzip.BadGzipFile,
        zipfile.BadZipFile,
        EOFError,
        NotImplementedError,
        zlib.error,
    ) as error:
        raise InputError(f"{path}: damaged archive: {error}") from None
    except UnicodeError as error:
        raise InputError(f"{path}: not {encoding} text ({error}); check --encoding") from None
    if rest:
        yield line, rest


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


def decoded_lines(path: Path, first_line: int, block: bytes) -> Iterator[str]:
    for line, raw in enumerate(block.splitlines(keepends=True), first_line):
        try:
            yield raw.decode()
        except UnicodeDecodeError:
            raise InputError(
                f"{path}, line {line}: not UTF-8 text; save it as UTF-8, or name its encoding, as "
                "in --encoding cp1252 (Excel's CSV in the West) or --encoding utf-16"
            ) from None


def check_utf8(path: Path, first_line: int, block: bytes) -> None:
    if not block.isascii():
        deque(decoded_lines(path, first_line, block), maxlen=0)


def _count(block: bytes, character: str) -> int:
    # Several times as fast as bytes.count, and other threads run meanwhile.
    return int(np.count_nonzero(np.frombuffer(block, np.uint8) == ord(character)))


def _last_row_end(block: bytes, quoting: bool) -> int:
    end = _line_start(block, len(block))
    if quoting and b'"' in block and block.count(b'"', 0, end) % 2:
        # Back out of the open field. A stray quote, as in 5" pipe, opens none, so give up soon.
        start = end
        for _ in range(100):
            start = _line_start(block, max(block.rfind(b'"', 0, start), 0))
            if start and block.count(b'"', 0, start) % 2 == 0:
                return start
    return end


def _line_start(block: bytes, position: int) -> int:
    return block.rfind(b"\n", 0, position) + 1 or block.rfind(b"\r", 0, position) + 1
