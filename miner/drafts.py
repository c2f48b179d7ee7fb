"""Temporary files, and atomic replacement of a file."""

import atexit
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT_SUFFIX = ".trigmine-tmp"


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a temporary path beside `path`, which replaces `path` unless the block raises."""
    draft = path.with_name(f".{path.name}.{os.urandom(6).hex()}{DRAFT_SUFFIX}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def temporary_folder(parent: Path | None = None) -> Path:
    """A private folder that lasts as long as the process."""
    folder = Path(tempfile.mkdtemp(prefix="trigmine-", dir=parent))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
