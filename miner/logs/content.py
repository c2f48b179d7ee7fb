"""A log file's content as plain UTF-8 on disk, however it was packed."""

import codecs
import gzip
import mmap
import shutil
import zlib
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from miner.errors import UnreadableError
from miner.logs.json_lines import json_objects

_CHUNK = 2**20
_HEAD_BYTES = 2**16
_HEAD_LINES = 50


@dataclass(frozen=True)
class Content:
    path: Path  # the original itself, if that needed no change
    original: Path
    problem: str | None = None  # what kept a part of the file from being read
    line_bytes: int = 0  # room for the longest line, where the usual was too little

    @cached_property
    def head(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(_HEAD_BYTES)

    @cached_property
    def first_objects(self) -> list[dict[str, Any]]:
        """The first lines that are JSON objects, by which a format is recognised."""
        with closing(json_objects(self.path, most_lines=_HEAD_LINES)) as lines:
            return [value for _, value in lines if value is not None]

    def contains(self, needle: bytes) -> bool:
        if not self.path.stat().st_size:
            return False
        with (
            self.path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            return data.find(needle) >= 0


def open_content(path: Path, scratch: Path) -> Content:
    """Copies go into `scratch`, which the caller removes."""
    plain, problem = path, None
    if _starts_with(path, b"\x1f\x8b"):
        plain = scratch / "unpacked"
        problem = _gunzip(path, plain)
    if _starts_with(plain, codecs.BOM_UTF8):
        with plain.open("rb") as source, (scratch / "utf8").open("wb") as target:
            source.seek(len(codecs.BOM_UTF8))
            shutil.copyfileobj(source, target, _CHUNK)
        plain = scratch / "utf8"
    return Content(plain, path, problem)


def _starts_with(path: Path, magic: bytes) -> bool:
    with path.open("rb") as file:
        return file.read(len(magic)) == magic


def _gunzip(path: Path, plain: Path) -> str | None:
    # DuckDB reads gzip too, but ignores the checksum and loses every row of a cut-off archive.
    with gzip.open(path) as source, plain.open("wb") as target:
        try:
            while chunk := source.read1(_CHUNK):
                target.write(chunk)
        except EOFError:
            return "the archive is cut off, so only its first part was read. Copy it again"
        except (gzip.BadGzipFile, zlib.error) as error:
            raise UnreadableError(f"the archive is damaged ({error}). Copy it again") from error
    return None
