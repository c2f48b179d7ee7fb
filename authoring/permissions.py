"""What the person allowed or refused. It is kept outside the project, which may be a stranger's."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from authoring.files import FileError, create_file, read_text, user_state_file
from authoring.settings import GUARDED_SETTINGS
from miner.errors import TrigmineError

# Puts a yes-or-no question to a person.
Ask = Callable[[str], bool]

ALLOW_VARIABLE = "TRIGMINE_ALLOW"


class NotAllowedError(TrigmineError):
    """A setting of trigmine.yaml that the person did not allow."""


class Permissions:
    """`config` is the trigmine.yaml whose settings are in question.

    `allowed` names the settings that the caller allows for this run, without a question.
    """

    def __init__(
        self,
        config: Path | None,
        ask: Ask | None,
        warn: Callable[[str], None],
        allowed: Iterable[str] = (),
    ) -> None:
        self._config, self._ask, self._warn = config, ask, warn
        self._answers: dict[Path, bool] = {}  # of this run, in case they cannot be saved
        self._allowed = {*allowed, *os.environ.get(ALLOW_VARIABLE, "").replace(",", " ").split()}
        if unknown := sorted(self._allowed - set(GUARDED_SETTINGS)):
            raise TrigmineError(
                f"There is no setting {unknown[0]!r} to allow. For `allow` or {ALLOW_VARIABLE}, "
                f"use {', '.join(GUARDED_SETTINGS)}."
            )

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
        if key in self._allowed:
            return
        claim = f"{self._config}: `{key}` {action}."
        subject = (str(self._config), key, value or action)
        answer = self.answer(f"{claim} Allow it?", subject)
        if answer is False:
            raise NotAllowedError(
                f"{claim} You did not allow that. Change the setting, or to be asked again, "
                f"delete {_record(subject)}"
            )
        if answer is None:
            # A CI job runs the repository's code anyway, and its router is such code.
            if not (key == "router" and os.environ.get("CI", "").lower() == "true"):
                raise NotAllowedError(
                    f"{claim} That needs your permission, since someone else may have written "
                    "the file. If you trust it, run this once in a terminal and answer yes, pass "
                    f"--allow {key} (in Python, allow={key!r}), or set {ALLOW_VARIABLE}={key}."
                )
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
    return user_state_file("answers", subject)
