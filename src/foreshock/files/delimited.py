"""CSV and its relatives. The top of the file is studied row by row; Arrow reads the rest."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, chain, islice, pairwise
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from foreshock.errors import InputError
from foreshock.files.headers import HEAD_ROWS, Numbered, find_header, holds_data, pass_footnotes
from foreshock.files.lines import line_blocks
from foreshock.files.omissions import Omissions
from foreshock.files.sheet import Chunk, Sheet

_DELIMITERS = "\t;|,"
"""The comma comes last and so loses ties, since it may be a decimal mark."""
_HEAD_BLOCKS = 3
_NOT_A_ROW = re.compile(r"[\s,;|\"\x1a]*$|#|```")


def open_delimited(path: Path, encoding: str | None) -> Sheet:
    top = islice(line_blocks(path, encoding), _HEAD_BLOCKS)
    lines = list(islice((line for _, block in top for line in io.BytesIO(block)), HEAD_ROWS))
    delimiter = max(_DELIMITERS, key=partial(_fit, path, lines))
    numbered = list(_rows(path, 1, lines, delimiter))
    header = find_header(str(path), [row for _, row in numbered])
    data = numbered[header.data_row :]
    if not data:
        raise InputError(f"{path}: there are no rows of data")
    # Some programs end only the header, or only the data, with a delimiter.
    names = list(header.names)
    usual = _usual_width([row for _, row in data])
    if usual < len(names) and not "".join(names[usual:]).strip():
        del names[usual:]
    elif usual > len(names) and not any("".join(row[len(names) :]).strip() for _, row in data):
        names += [""] * (usual - len(names))
    first_line, first_row = next((pair for pair in data if "".join(pair[1]).strip()), data[0])
    header.report(omissions := Omissions(str(path)), numbered)

    def without_footnotes(line: int, block: bytes) -> bytes:
        every = block.splitlines(keepends=True)
        upwards = range(line == first_line, len(every))[::-1]
        quotes = accumulate(every[n].count(b'"') for n in upwards)
        starts = (n for n, count in zip(upwards, quotes, strict=True) if count % 2 == 0)
        rows = (next(_rows(path, line + n, every[n:], delimiter)) for n in starts)
        notes = pass_footnotes(omissions, rows, first_row)
        return b"".join(every[: notes[-1] - line]) if notes else block

    def read() -> Iterator[Chunk]:
        blocks = chain(line_blocks(path, encoding, first_line, quoting=True), [(0, b"")])
        for (line, block), (_, following) in pairwise(blocks):
            if block := block if following else without_footnotes(line, block):
                yield _parse(path, line, block, delimiter, len(names), omissions)

    return Sheet(str(path), names, read, header.groups, delimiter, omissions)


def _fit(path: Path, lines: Sequence[bytes], delimiter: str) -> tuple[bool, bool, float, int]:
    """Whether the delimiter splits the lines, leaves clean names, and how evenly and soon."""
    rows = [row for _, row in _rows(path, 1, lines, delimiter) if "".join(row).strip()]
    widths = [len(row) for row in rows]
    width = _usual_width([row for row in rows if len(row) > 1])
    if not width or widths.count(1) > len(widths) / 2 + widths.index(width):
        return False, delimiter == ",", 0.0, 0
    top = widths.index(width)
    clean = not holds_data(rows[top][:1]) and not set("".join(rows[top])) & set(_DELIMITERS)
    return True, clean, widths.count(width) / (len(widths) - top), -top


def _usual_width(rows: Sequence[Sequence[str]]) -> int:
    counts = Counter(len(row) for row in rows if row)
    return max(counts, key=counts.__getitem__, default=0)


def _rows(path: Path, start: int, lines: Iterable[bytes], delimiter: str) -> Iterator[Numbered]:
    """Each row, with the line on which it starts."""
    reader = csv.reader(map(bytes.decode, lines), delimiter=delimiter)
    line = start
    try:
        for row in reader:
            yield line, row
            line = start + reader.line_num
    except csv.Error as error:
        # A wrong delimiter can make one field of a long line, which says nothing of the file.
        if "field limit" not in str(error):
            raise InputError(f"{path}, line {line}: {error}") from None
        yield line, ["?"]


def _parse(
    path: Path, first_line: int, block: bytes, delimiter: str, width: int, omissions: Omissions
) -> Chunk:
    def rows() -> Iterator[Numbered]:
        return _rows(path, first_line, io.BytesIO(block), delimiter)

    def place(row: int) -> str:
        lines = (line for line, cells in rows() if len(cells) == width)
        return f"line {next(islice(lines, row, None), first_line)}"

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if row.text.startswith("#") and holds_data(row.text.lstrip("#").split(delimiter)[1:]):
            comments.append(row.text)
        return "skip" if _NOT_A_ROW.match(row.text) else "error"

    def first_comment() -> str:
        above = block[: block.find(comments[0].encode())]
        return f"line {first_line + len(above.splitlines())}"

    comments: list[str] = []
    names = [str(column) for column in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(block),
            pyarrow.csv.ReadOptions(
                use_threads=False, block_size=len(block) + 1, column_names=names
            ),
            pyarrow.csv.ParseOptions(
                delimiter=delimiter, newlines_in_values=True, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(
                column_types=dict.fromkeys(names, pa.string()),
                null_values=[""],
                strings_can_be_null=True,
            ),
        )
    except pa.ArrowInvalid as error:
        for line, cells in rows():
            if len(cells) != width and not _NOT_A_ROW.match("".join(cells)):
                raise InputError(
                    f"{path}, line {line}: {len(cells)} fields where the header has {width}"
                ) from None
        raise InputError(f"{path}, from line {first_line}: {error}") from None
    fix = "If that is data, take away the # and give it the header's columns"
    omissions.rows(first_line, len(comments), first_comment, "of figures behind a #", fix)
    chunk = Chunk([column.combine_chunks() for column in table.columns], place)
    # An unclosed quote in the last column swallows the remaining rows without making any ragged.
    last = (chunk.columns[-1][-1].as_py() if len(chunk) else None) or ""
    if ("\n" in last or "\r" in last) and not block.rstrip().endswith(b'"'):
        raise InputError(f"{path}, {place(len(chunk) - 1)}: a quote is opened and never closed")
    return chunk
