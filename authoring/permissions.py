"""The settings that the user allowed or refused.

The answers are stored outside the project, because the project may be untrusted.
"""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from authoring.files import FileError, create_file, read_text, user_state_file
from authoring.settings import GUARDED_SETTINGS
from miner.errors import TrigmineError

# Asks the user a yes-or-no question.
Ask = Callable[[str], bool]

ALLOW_VARIABLE = "TRIGMINE_ALLOW"


class NotAllowedError(TrigmineError):
    """A setting of trigmine.yaml that the user did not allow."""


class Permissions:
    """Decides whether the settings of the trigmine.yaml at `config` may take effect.

    `allowed` names the settings that the caller allows for this run, so the user is not asked.
    """

    def __init__(
        self,
        config: Path | None,
        ask: Ask | None,
        warn: Callable[[str], None],
        allowed: Iterable[str] = (),
    ) -> None:
        self._config, self._ask, self._warn = config, ask, warn
        self._answers: dict[Path, bool] = {}  # this run's answers, in case they cannot be saved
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
        """The stored answer to `question`, or else a new one. None if there is nobody to ask.

        Answers are stored by `subject`, or by the question if there is no subject.
        """
        record = _answer_file(subject or question)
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
        """Raise unless the setting `key` may do `action`. Asks again when `value` changes."""
        if key in self._allowed:
            return
        claim = f"{self._config}: `{key}` {action}."
        subject = (str(self._config), key, value or action)
        answer = self.answer(f"{claim} Allow it?", subject)
        if answer is False:
            raise NotAllowedError(
                f"{claim} You did not allow that. Change the setting, or to be asked again, "
                f"delete {_answer_file(subject)}"
            )
        if answer is None:
            # A CI job runs the repository's code anyway, so it may run the repository's router.
            if not (key == "router" and os.environ.get("CI", "").lower() == "true"):
                raise NotAllowedError(
                    f"{claim} That needs your permission, since someone else may have written "
                    "the file. If you trust it, run this once in a terminal and answer yes, pass "
                    f"--allow {key} (in Python, allow={key!r}), or set {ALLOW_VARIABLE}={key}."
                )
            self._warn(claim)

    def require_if_outside(self, key: str, verb: str, path: str | Path) -> None:
        """Require permission if `path` is outside the project or inside .git.

        Symlinks are resolved first, since a repository can hold a link to anywhere.
        """
        if self._config:
            real = Path(os.path.realpath(path))
            project = _project_of(self._config)
            if not real.is_relative_to(project):
                self.require(key, f"{verb} {real}, outside the project")
            elif ".git" in real.relative_to(project).parts:
                self.require(key, f"{verb} {real}, among git's own files")


def _project_of(config: Path) -> Path:
    """The git repository that holds `config`, or else the folder that holds it.

    A repository at or above the home folder does not count as a project.
    """
    folder, home = config.parent.resolve(), Path.home().resolve()
    above = (f for f in (folder, *folder.parents) if not home.is_relative_to(f))
    return next((f for f in above if (f / ".git").exists()), folder)


def _answer_file(subject: object) -> Path:
    return user_state_file("answers", subject)
