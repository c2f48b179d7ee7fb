"""A temporary copy of the project, in which a router's program finds other versions of files."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from authoring.routers.agents.scratch import NOT_COPIED
from authoring.routers.answers import RouterError

_LARGEST_COPIED_LOG_BYTES = 64 * 2**20
_MOST_FILES, _MOST_BYTES = 100_000, 4 * 2**30


@contextmanager
def project_copy(
    project: Path, files: Mapping[Path, bytes | None], logs: Collection[Path]
) -> Iterator[Path]:
    """Yield a copy of `project` in which `files` have this content, or for None are absent.

    Of `logs`, one that is too large to copy is left out.
    """
    project = project.resolve()
    with tempfile.TemporaryDirectory(prefix="trigmine-", ignore_cleanup_errors=True) as name:
        copy = Path(name, project.name)
        copier = _Copier(project, copy, files, logs)
        try:
            copier.copy_folder(project, copy)
            copier.restore_deleted()
        except OSError as error:
            raise RouterError(
                f"{error.strerror}, so the project was not copied for the router to run in. "
                "Check that TMPDIR is writable and has room.",
                error.filename,
            ) from error
        yield copy


class _Copier:
    def __init__(
        self, project: Path, copy: Path, files: Mapping[Path, bytes | None], logs: Collection[Path]
    ) -> None:
        self._project, self._copy = project, copy
        self._replaced = {path.resolve(): content for path, content in files.items()}
        self._above_replaced = {folder for path in self._replaced for folder in path.parents}
        self._logs = {path.resolve() for path in logs}
        self._files = self._bytes = 0

    def copy_folder(self, source: Path, target: Path) -> None:
        target.mkdir()
        for path in source.iterdir():
            real, copied = path.resolve(), target / path.name
            if path.name in (".git", "__pycache__"):  # git must not change the real repository
                continue
            if path.is_symlink() and real.is_relative_to(self._project):
                copied.symlink_to(self._copy / real.relative_to(self._project))
            elif real in self._replaced:
                if (content := self._replaced[real]) is not None:
                    copied.write_bytes(content)
                    shutil.copymode(path, copied)
            elif real in self._logs and path.stat().st_size > _LARGEST_COPIED_LOG_BYTES:
                continue
            elif not os.access(path, os.R_OK) or self._is_linked(path, real):
                copied.symlink_to(real)
            elif path.is_dir():
                self.copy_folder(real, copied)
            else:
                self._count(path)
                shutil.copy(path, copied)

    def restore_deleted(self) -> None:
        for path, content in self._replaced.items():
            if content is not None and path.is_relative_to(self._project) and not path.exists():
                copied = self._copy / path.relative_to(self._project)
                copied.parent.mkdir(parents=True, exist_ok=True)
                copied.write_bytes(content)

    def _is_linked(self, path: Path, real: Path) -> bool:
        """No file is, however large: a router that rebuilds an index would change the original."""
        if not path.is_dir():
            return not path.is_file()
        if real in self._above_replaced and not self._project.is_relative_to(real):
            return False
        return path.is_symlink() or path.name in NOT_COPIED or (path / "pyvenv.cfg").exists()

    def _count(self, path: Path) -> None:
        self._files, self._bytes = self._files + 1, self._bytes + path.stat().st_size
        if self._files > _MOST_FILES or self._bytes > _MOST_BYTES:
            raise RouterError(
                f"this has over {_MOST_FILES:,} files or {_MOST_BYTES // 2**30} GiB, which is too "
                "much to copy for the router to run in. Put a trigmine.yaml in a smaller folder "
                "that holds the skills and the router, and run this there.",
                self._project,
            )
