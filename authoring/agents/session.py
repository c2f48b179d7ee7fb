"""One conversation with an agent CLI, in a scratch workspace of its own."""

from __future__ import annotations

import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Lock
from typing import TYPE_CHECKING, Literal, Self

from authoring.agents import running
from authoring.agents.claude import Claude
from authoring.agents.codex import Codex
from authoring.agents.copilot import Copilot
from authoring.agents.driver import Driver
from authoring.agents.gemini import Gemini
from authoring.agents.opencode import OpenCode
from authoring.agents.scratch import Scratch
from authoring.agents.stream import Stream
from miner.errors import TrigmineError
from miner.text.masking import Masker

if TYPE_CHECKING:
    from authoring.project.skill import Skill
    from authoring.project.workspace import Workspace

DRIVERS: dict[str, type[Driver]] = {
    driver.name: driver for driver in (Claude, Gemini, OpenCode, Codex, Copilot)
}
# These would tie a run to the repository or the agent session that trigmine was started from.
_NOT_INHERITED = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR)|OLDPWD|CLAUDECODE|CLAUDE_CODE_ENTRYPOINT"
    r"|GEMINI_CLI_IDE_\w+|COPILOT_ALLOW_ALL"
)
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_STACK_FRAME = re.compile(r"^\s+at .*", re.MULTILINE)
_LONGEST_REASON = 400


@dataclass(frozen=True, slots=True)
class AgentSettings:
    model: str | None = None
    mask: tuple[tuple[str, str], ...] = ()  # the user's own patterns, for error messages


@dataclass(frozen=True, slots=True)
class AgentTurn:
    status: Literal["ok", "timeout", "error"]
    skills: tuple[str, ...]  # by their ids in the catalog, in order
    text: str  # not masked
    error: str | None


_DEFAULTS = AgentSettings()


def settings_for(workspace: Workspace, agent: str, model: str | None = None) -> AgentSettings:
    config = workspace.config
    return AgentSettings(model or dict(config.models).get(agent), config.mask)


def declared_name(skill: Skill) -> str:
    """Most CLIs call a skill by the name in its frontmatter, which may not be its folder's."""
    name = skill.frontmatter.get("name")
    return name.strip() if isinstance(name, str) and name.strip() else skill.id


class AgentSession:
    """Use it in a `with` block. Sessions share nothing, so each may have a thread."""

    def __init__(
        self,
        agent: str,
        skills: Sequence[Skill],
        settings: AgentSettings = _DEFAULTS,
        *,
        resumable: bool = False,
    ) -> None:
        if agent not in DRIVERS:
            raise TrigmineError(f"Unknown agent {agent!r}. Use {', '.join(DRIVERS)}.")
        self.agent = agent
        self._skills = tuple(skills)
        self._settings = settings
        self._resumable = resumable
        self._session_id = ""
        self._cancelled = Event()
        self._busy = Lock()

    def __enter__(self) -> Self:
        self._program = _find_program(self.agent)
        self._scratch = Scratch()
        self.folder = self._scratch.folder
        self.driver = DRIVERS[self.agent](
            self.folder, self._scratch.private, self._settings.model, self._resumable
        )
        try:
            self._scratch.fill(self._skills, self.driver.skills_place, self.driver.files())
        except BaseException:
            self._scratch.remove()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()
        self._scratch.remove()

    def send(self, phrase: str, timeout: float) -> AgentTurn:
        """One whole turn. In a resumable session, a later call continues the conversation."""
        if self._cancelled.is_set():
            return AgentTurn("error", (), "", f"{self.agent}: the run was cancelled")
        arguments = self.driver.headless(self._session_id)
        try:
            output = self.run(arguments, self.driver.guard(phrase), timeout)
        except TrigmineError as error:
            return AgentTurn("error", (), "", str(error))
        stream = Stream(self.agent)
        stream.read(output.stdout, self.driver.read_row)
        if self._resumable:
            self._session_id = stream.session_id or self._session_id
        skills = tuple(dict.fromkeys(map(self._id_of, stream.skills)))
        if output.ending == "timeout":
            reason = f"{self.agent}: no answer within {timeout:g} s"
            return AgentTurn("timeout", skills, stream.text, reason)
        if fault := self._fault(output, stream) or self._failed_load(stream, skills):
            return AgentTurn("error", skills, stream.text, f"{self.agent}: {fault}")
        if stream.out_of_turns and not skills:  # it might yet have chosen one
            return AgentTurn("timeout", (), stream.text, f"{self.agent}: ran out of turns")
        return AgentTurn("ok", skills, stream.text, None)

    def cancel(self) -> None:
        """End the running turn's process tree, and refuse later turns."""
        self._cancelled.set()
        with self._busy:  # held until the tree is gone
            pass

    def interactive_command(self) -> tuple[list[str], dict[str, str]]:
        """Arguments and the whole environment. Pass what is typed through `driver.guard`."""
        return [self._program, *self.driver.interactive()], self._environment()

    def run(self, arguments: Sequence[str], stdin: str, timeout: float) -> running.Output:
        """The CLI in this workspace, with any arguments."""
        command, environment = [self._program, *arguments], self._environment()
        try:
            with self._busy:
                return running.run(
                    command, self.folder, environment, stdin, timeout, self._cancelled
                )
        except (OSError, ValueError) as error:
            raise TrigmineError(
                f"{self._program} did not start: {self.excerpt(str(error))}. "
                f"Check that `{self.agent} --version` works."
            ) from error

    def excerpt(self, output: str) -> str:
        """The end of what the CLI said, as one masked line that is safe to print."""
        plain = _STACK_FRAME.sub("", _COLOUR.sub("", output))
        masked = Masker(self._settings.mask).mask(plain)
        line = " ".join("".join(c if c.isprintable() else " " for c in masked).split())
        return line if len(line) <= _LONGEST_REASON else f"...{line[-_LONGEST_REASON:]}"

    def _environment(self) -> dict[str, str]:
        own = {k: v for k, v in os.environ.items() if not _NOT_INHERITED.fullmatch(k)}
        return own | self.driver.environment() | {"PWD": str(self.folder)}

    def _id_of(self, name: str) -> str:
        if any(skill.id == name for skill in self._skills):
            return name
        return next((skill.id for skill in self._skills if declared_name(skill) == name), name)

    def _fault(self, output: running.Output, stream: Stream) -> str | None:
        if output.ending == "cancelled":
            return "the run was cancelled"
        if output.ending == "flooded":
            return f"printed more than {running.MAX_OUTPUT_BYTES // 2**20} MB"
        if stream.failure:
            return self.excerpt(stream.failure)
        if output.code and not stream.out_of_turns:
            return f"exited with {output.code}: {self.excerpt(output.stderr) or 'no message'}"
        if stream.damage:
            return stream.damage
        return None if stream.finished else "its output ended before the turn did"

    def _failed_load(self, stream: Stream, loaded: tuple[str, ...]) -> str | None:
        """A wrong guess at a name is forgiven if the model went on to load a skill."""
        installed = {skill.id for skill in self._skills}
        for name, reason in stream.failed_loads.items():
            skill = self._id_of(name)
            if skill not in loaded and (skill in installed or not loaded):
                why = self.excerpt(reason) or "no message"
                return f"could not load the skill {self.excerpt(skill)}: {why}"
        return None


def _find_program(agent: str) -> str:
    if program := shutil.which(agent):
        return str(Path(program).absolute())
    raise TrigmineError(
        f"{agent} is not on PATH. Install it with `npm install -g {DRIVERS[agent].package}`, "
        "and log in."
    )
