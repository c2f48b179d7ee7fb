"""A log file's content as plain UTF-8 on disk, however it was packed or encoded."""

import codecs
import mmap
import re
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from miner.logs import archives, encoding
from miner.logs.json_lines import json_objects

if TYPE_CHECKING:
    from miner.store.database import Database

_HEAD_BYTES = 2**16
_HEAD_LINES = 50
# A larger file of JSON lines is searched for faults of encoding only once it has shown one.
_ALWAYS_CHECKED_BYTES = 2**18
_BINARY = (b"PAR1", b"SQLite format 3\0", b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


@dataclass(frozen=True)
class Content:
    path: Path  # the original itself, if that needed no change
    original: Path
    problem: str | None = None  # a warning: a part was not read, or an encoding was assumed
    line_bytes: int = 0  # room for the longest line, where the usual was too little
    scratch: Path | None = None  # for copies
    # If these are appended lines, the `Selection.survey` of the lines before them.
    earlier: Mapping[str, int] = field(default_factory=dict)
    connection: "Database | None" = None

    @property
    def db(self) -> "Database":
        """Where a TableAdapter's selection will run."""
        assert self.connection
        return self.connection

    @cached_property
    def head(self) -> bytes:
        with self.path.open("rb") as file:
            return file.read(_HEAD_BYTES)

    @property
    def is_binary(self) -> bool:
        controls = len(re.findall(rb"[\0-\x08\x0e-\x1a]", self.head[:512]))
        return self.head.startswith(_BINARY) or controls > max(2, len(self.head[:512]) / 20)

    @property
    def is_blank(self) -> bool:
        return len(self.head) < _HEAD_BYTES and not self.head.strip()

    @property
    def is_json(self) -> bool:
        return self.is_array or self.head.lstrip().startswith(b"{")

    @property
    def is_array(self) -> bool:
        return bool(re.match(rb"\s*\[\s*[{\]]", self.head))

    @cached_property
    def first_objects(self) -> list[dict[str, Any]]:
        """The first lines that are JSON objects, by which a format is recognised."""
        if self.is_binary or (self.is_array and b"\n" not in self.head):
            return []
        with closing(json_objects(self.path, most_lines=_HEAD_LINES)) as lines:
            return [value for _, value in lines if value is not None]

    def contains(self, needle: bytes) -> bool:
        with self._mapped() as data:
            return data.find(needle) >= 0

    def lines_with(self, needle: bytes) -> Iterator[bytes]:
        with self._mapped() as data:
            end = 0
            while (found := data.find(needle, end)) >= 0:
                end = data.find(b"\n", found) + 1 or len(data)
                yield data[data.rfind(b"\n", 0, found) + 1 : end]

    def next_copy(self) -> "Content":
        """The same content at a new path in the scratch folder, for the caller to write."""
        assert self.scratch
        return replace(self, path=self.scratch / f"copy-{len(list(self.scratch.iterdir()))}")

    @contextmanager
    def _mapped(self) -> Iterator[bytes | mmap.mmap]:
        if not self.head:
            yield b""
            return
        with (
            self.path.open("rb") as file,
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data,
        ):
            yield data


def open_content(path: Path, scratch: Path) -> Content:
    """Copies go into `scratch`, which the caller removes."""
    content = Content(path, path, scratch=scratch)
    if archives.is_archive(content.head):
        copy = content.next_copy()
        content = replace(copy, problem=archives.unpack(path, content.head, copy.path))
    if not content.head.startswith(_BINARY) and (wide := encoding.wide_encoding(content.head)):
        content = _transcoded(content, wide)
    if content.is_binary:
        return content
    is_large = content.path.stat().st_size > _ALWAYS_CHECKED_BYTES
    if is_large and content.head.startswith(b'{"'):
        whole_lines = content.head.rpartition(b"\n")[0] or content.head
        if not encoding.may_be_mended(whole_lines + b"\n"):
            return content
    return mended(content)


def mended(content: Content) -> Content:
    """As UTF-8 without BOMs, bare CRs or half surrogate pairs. This reads all of the file."""
    is_json = content.head.removeprefix(codecs.BOM_UTF8).lstrip().startswith((b"{", b"["))
    is_json = is_json or bool(content.first_objects)
    code_page, has_marks = encoding.diagnose(content.path, is_json=is_json)
    if has_marks:
        copy = content.next_copy()
        encoding.rewrite(content.path, copy.path, is_json=is_json)
        content = copy
    if code_page:
        guess = (
            f"not UTF-8, so it was read as Windows code page {code_page.removeprefix('cp')}. "
            "If letters look wrong, save it as UTF-8"
        )
        problem = "; ".join(filter(None, [content.problem, guess]))
        content = replace(_transcoded(content, code_page), problem=problem)
    return content


def _transcoded(content: Content, name: str) -> Content:
    copy = content.next_copy()
    encoding.transcode(content.path, name, copy.path)
    return copy
