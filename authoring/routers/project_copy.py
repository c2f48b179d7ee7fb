"""A temporary copy of the project, in which a router's program finds a new description."""

import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from authoring.routers.agents.scratch import NOT_COPIED
from authoring.routers.answers import RouterError

# Larger files, such as logs and models, are symlinked instead, so that the copy is quick.
_LARGEST_COPIED_BYTES = 2**20


@contextmanager
def folder_with(files: Mapping[Path, str], project: Path, folder: Path) -> Iterator[Path]:
    """Yield the path of `folder` in a temporary copy of the project, with `files` replaced.

    With no files to replace, nothing is copied and `folder` itself is yielded.
    """
    if not files:
        yield folder
        return
    project = project.resolve()
    with tempfile.TemporaryDirectory(prefix="trigmine-", ignore_cleanup_errors=True) as name:
        copy = Path(name, project.name)

        def in_copy(path: Path) -> Path:
            if not (real := path.resolve()).is_relative_to(project):
                raise RouterError(
                    "this is outside the project, so a program that runs in a copy of the project "
                    "cannot be shown a new description. Name an agent as the router.",
                    path,
                )
            return copy / real.relative_to(project)

        replaced = {in_copy(path): text for path, text in files.items()}
        _copy(project, copy, in_copy, replaced)
        yield in_copy(folder)


def _copy(
    source: Path, target: Path, in_copy: Callable[[Path], Path], replaced: Mapping[Path, str]
) -> None:
    target.mkdir()
    for path in source.iterdir():
        copied = target / path.name
        if copied in replaced:
            copied.write_bytes(replaced[copied].encode())
        elif path.is_symlink():
            try:
                copied.symlink_to(in_copy(path))
            except RouterError:  # the link points outside the project
                copied.symlink_to(path.resolve())
        elif path.name == ".git":  # git commands in the copy must not change the real repository
            continue
        elif path.is_dir() and path.name not in NOT_COPIED:
            _copy(path, copied, in_copy, replaced)
        elif path.is_file() and path.stat().st_size <= _LARGEST_COPIED_BYTES:
            shutil.copy(path, copied)
        elif path.name != "__pycache__":
            copied.symlink_to(path)
