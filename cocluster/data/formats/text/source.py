"""A file as a stream of text."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from math import inf
from pathlib import Path
from typing import TextIO

from charset_normalizer import from_bytes

from cocluster.errors import InputError, QuestionError
from cocluster.limits import Limits

_SAMPLE_BYTES = 1 << 16
# The first that fits is taken. Labels are too little like prose to rank by: "5 µg" scores best as Korean.
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


@contextmanager
def open_text(path: Path, encoding: str | None, limits: Limits) -> Iterator[TextIO]:
    """Open a plain or gzipped file as text whose lines end in a line feed. Its unpacked size is checked first."""
    try:
        limits.check_unpacked(path.name, path.stat().st_size)
        sample = _scan(path, limits)
        if encoding is None:
            matches = from_bytes(sample, cp_isolation=_ENCODINGS, threshold=inf, preemptive_behaviour=False)
            encoding = min((match.encoding for match in matches), key=_ENCODINGS.index, default="utf_8")
        with _open_bytes(path) as stream, io.TextIOWrapper(stream, encoding) as text:
            yield text
    except UnicodeError:
        message = f"{path.name} is not {encoding} text. Save it as CSV UTF-8, or give its encoding."
        raise QuestionError(message, "encoding") from None
    except (EOFError, zlib.error, gzip.BadGzipFile):
        raise InputError(f"{path.name} is a damaged or incomplete gzip file.") from None


def _open_bytes(path: Path) -> io.BufferedReader | gzip.GzipFile:
    """Unpack by content, since browsers unpack some downloads and keep their names."""
    with path.open("rb") as stream:
        is_packed = stream.read(2) == b"\x1f\x8b"
    return gzip.open(path) if is_packed else path.open("rb")


def _scan(path: Path, limits: Limits) -> bytes:
    """Count the unpacked bytes without keeping them, and return the first lines that are more than ASCII."""
    sample = b""
    with _open_bytes(path) as stream:
        while lines := stream.read(_SAMPLE_BYTES) + stream.readline(_SAMPLE_BYTES):
            if stream.peek(1)[:1] == b"\0":  # the second half of a UTF-16 line feed
                lines += stream.read(1)
            limits.check_unpacked(path.name, stream.tell())
            if not sample or (not lines.isascii() and sample.isascii() and b"\0" not in sample):
                sample = lines
    return sample
