"""Writing a report or an export to a file that the user names.

An output never overwrites one of trigmine's inputs. It replaces any other file only if trigmine
wrote that file, or if the user agrees.
"""

import glob
import hashlib
import os
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from authoring.catalog.folders import FIXTURE_FILE, SKILL_FILE
from authoring.config_file import CONFIG_NAME
from authoring.files import FileError, append_lines, read_text, user_state_file, write_file
from authoring.state.ledger import DEFAULT_LEDGER
from authoring.workspace import Workspace
from miner.errors import NoLogsError

# Whether to replace files, or a function that decides from a description of what would be replaced.
Overwrite = bool | Callable[[str], bool]

# Nobody edits the JUnit and HTML reports, so they are recognised by content, on any machine.
_REPORT = re.compile(
    rb'\A<\?xml[^>]*>\s*<testsuites name="trigmine"'
    rb"|\A\s*<!doctype html>[^\0]{0,1000}?<title>Trigger coverage\b"
)
_LARGEST_REPORT = 2**26
_OWN_NAMES = {name.lower() for name in (SKILL_FILE, Path(FIXTURE_FILE).name, CONFIG_NAME)}
_STATE_FILES = ("cases.jsonl", "accuracy.jsonl", "baseline.json", "picks.jsonl")


class Outputs:
    """Checks and writes the output files of one command.

    `inputs` are further files that the command reads, such as its baseline. With `is_trigger_set`,
    the output is a trigger set, and may replace an existing one.
    """

    def __init__(
        self,
        workspace: Workspace,
        overwrite: Overwrite = False,
        inputs: Iterable[str | Path | None] = (),
        *,
        is_trigger_set: bool = False,
    ) -> None:
        self._workspace, self._overwrite = workspace, overwrite
        self._inputs = [workspace.locate(path) for path in inputs if path]
        self._is_trigger_set = is_trigger_set
        self._reserved: set[Path] = set()

    def reserve(self, path: Path | None) -> None:
        """Check `path` before the work starts, so that a refusal to write it wastes no work."""
        if path:
            self._require_writable({path: None})

    def write(self, files: Mapping[Path, str]) -> None:
        """Write the files. If any of them may not be written, none is."""
        self._require_writable(files)
        for path, text in files.items():
            if _is_stream(path):
                path.write_bytes(text.encode())
                continue
            write_file(path, text)
            if not _REPORT.match(text.encode()):
                with suppress(FileError):  # at worst, the next run asks
                    write_file(_digest_file(path), _digest(text.encode()))

    def append(self, path: Path, text: str) -> None:
        """Append `text`. Nothing is replaced, so any file is allowed except an input."""
        self.refuse_input(path)
        append_lines(path, text.split("\n"))

    def refuse_input(self, path: Path | None) -> None:
        if path and not _is_stream(path) and (what := self._describe_input(path)):
            raise FileError(f"this is {what}, so nothing was written. Name another file.", path)

    def _require_writable(self, files: Mapping[Path, str | None]) -> None:
        new = {path: text for path, text in files.items() if path not in self._reserved}
        for path in new:
            self.refuse_input(path)
        foreign = [str(path) for path, text in new.items() if not _is_replaceable(path, text)]
        if foreign:
            action = (
                f"replace {', '.join(foreign)}, which trigmine did not write or which was edited"
            )
            require_consent(self._overwrite, action)
        self._reserved.update(new)

    def _describe_input(self, path: Path) -> str | None:
        """The kind of input that `path` is, worded for an error message. None if it is not one."""
        real = Path(os.path.realpath(path))
        if not _OWN_NAMES.isdisjoint((path.name.lower(), real.name.lower())):
            return "one of the project's own files"
        if ".git" in real.parts or (".trigmine" in real.parts and real.name in _STATE_FILES):
            return "a file that git or trigmine keeps"
        if not real.is_file():
            return None
        if any(map(real.samefile, self._files_read)):
            return "an input of this command"
        is_log = any(
            real.is_relative_to(p.resolve()) or real.samefile(p) for p in self._log_locations
        )
        if is_log and not _is_replaceable(real, None):
            return "one of the logs"
        return None

    @cached_property
    def _files_read(self) -> list[Path]:
        files = [*self._inputs]
        files.append(self._workspace.settings.ledger or self._workspace.root / DEFAULT_LEDGER)
        for skill in self._workspace.read_catalog().skills.values():
            files += (skill.path, skill.fixture_path)
            if not self._is_trigger_set:
                files += (found.path for found in self._workspace.trigger_sets(skill))
        return [file for file in files if file.exists()]

    @cached_property
    def _log_locations(self) -> list[Path]:
        from miner.logs.transcripts.places import agent_logs

        places = []
        for text in map(os.path.expanduser, self._workspace.log_paths):
            places += [text, *glob.glob(text, recursive=True)]  # noqa: PTH207 (a whole pattern)
        for agent in self._workspace.settings.agents:
            with suppress(NoLogsError):
                places += map(str, agent_logs(agent))
        return [place for place in map(Path, places) if place.exists()]


def require_consent(overwrite: Overwrite, action: str) -> None:
    """Raise unless `overwrite` allows `action`, a phrase that completes "This would ..."."""
    if (overwrite(action) if callable(overwrite) else overwrite) is not True:
        raise FileError(
            f"This would {action}. Nothing was written. Name another place, or pass --yes "
            "(in Python, overwrite=True)."
        )


def _is_stream(path: Path) -> bool:
    """Whether `path` is a device or a pipe. /dev/stdout counts even if redirected to a file."""
    is_descriptor = str(path) in ("/dev/stdout", "/dev/stderr") or str(path.parent) == "/dev/fd"
    return is_descriptor or path.is_char_device() or path.is_fifo()


def _is_replaceable(path: Path, text: str | None) -> bool:
    """Whether the file can be replaced with `text` without losing anything of the user's."""
    if _is_stream(path) or not path.is_file():
        return True
    if path.stat().st_size > _LARGEST_REPORT:
        return False
    content = path.read_bytes()
    if not content or content == (text or "").encode() or _REPORT.match(content):
        return True
    try:
        return read_text(_digest_file(path)) == _digest(content)
    except FileError:
        return False


def _digest_file(path: Path) -> Path:
    """The file that stores the digest of what trigmine last wrote to `path`.

    An export's format has no place to say that trigmine wrote it, and the user may edit it.
    """
    return user_state_file("outputs", os.path.realpath(path))


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()
