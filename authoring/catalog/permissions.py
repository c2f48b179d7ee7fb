"""What the person allowed or refused. It is kept outside the project, which may be a stranger's."""

import hashlib
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from authoring.files import FileError, create_file, read_text
from miner.errors import TrigmineError

# Puts a yes-or-no question to a person.
Ask = Callable[[str], bool]


class RefusedError(TrigmineError):
    """A setting of trigmine.yaml that the person did not allow."""


class Permissions:
    """`config` is the trigmine.yaml whose settings are in question."""

    def __init__(self, config: Path | None, ask: Ask | None, warn: Callable[[str], None]) -> None:
        self._config, self._ask, self._warn = config, ask, warn
        self._answers: dict[Path, bool] = {}  # of this run, in case they cannot be saved

    @property
    def can_ask(self) -> bool:
        return self._ask is not None

    def answer(self, question: str, subject: object = None) -> bool | None:
        """Asked once for each subject, or else question. None if there is nobody to ask."""
        record = _record(subject or question)
        with suppress(FileError):
            self._answers[record] = read_text(record).startswith("yes")
        if record not in self._answers and self._ask:
            self._answers[record] = is_yes = self._ask(question)
            try:
                create_file(record, f"{'yes' if is_yes else 'no'}\n{question}\n")
            except FileError as error:
                self._warn(f"The answer will not be remembered. {error}")
        return self._answers.get(record)

    def require(self, key: str, action: str, value: object = None) -> None:
        """Pass if the setting may do `action`. It is asked again when `value` changes."""
        claim = f"{self._config}: `{key}` {action}."
        subject = (str(self._config), key, value or action)
        if self.answer(f"{claim} Allow it?", subject) is False:
            raise RefusedError(
                f"{claim} You did not allow that. Change the setting, or to be asked again, "
                f"delete {_record(subject)}"
            )
        if not self._ask:
            self._warn(claim)

    def require_if_outside(self, key: str, verb: str, path: str | Path) -> None:
        """Links are followed, since a repository can hold one to anywhere."""
        if self._config:
            real = Path(os.path.realpath(path))
            project = _project_of(self._config)
            if not real.is_relative_to(project):
                self.require(key, f"{verb} {real}, outside the project")
            elif ".git" in real.relative_to(project).parts:
                self.require(key, f"{verb} {real}, among git's own files")


def _project_of(config: Path) -> Path:
    """Its repository, or else its folder. A home folder under git is no project."""
    folder, home = config.parent.resolve(), Path.home().resolve()
    above = (f for f in (folder, *folder.parents) if not home.is_relative_to(f))
    return next((f for f in above if (f / ".git").exists()), folder)


def _record(subject: object) -> Path:
    import platformdirs

    name = hashlib.sha256(ascii(subject).encode()).hexdigest()[:32]
    return platformdirs.user_state_path("trigmine") / "answers" / name
