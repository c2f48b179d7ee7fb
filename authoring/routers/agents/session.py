"""One conversation with an agent CLI, in a scratch workspace of its own."""

import os
import re
import shutil
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from threading import Event, Lock
from typing import Literal, Self

from authoring.catalog.skills import Skill
from authoring.masking import BUILT_IN_MASK, Mask
from authoring.routers.agents.driver import Stream, driver_of
from authoring.routers.agents.scratch import Scratch
from authoring.routers.processes import MAX_OUTPUT_BYTES, ProgramOutput, run_process_tree
from authoring.workspace import Workspace
from miner.agents import CLIS
from miner.errors import TrigmineError

# These would tie a run to the repository or the agent session that trigmine was started from.
_NOT_INHERITED = re.compile(
    r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR)|OLDPWD|CLAUDECODE|CLAUDE_CODE_ENTRYPOINT"
    r"|GEMINI_CLI_IDE_\w+|COPILOT_ALLOW_ALL"
)
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_STACK_FRAME = re.compile(r"^\s+at .*", re.MULTILINE)
_LONGEST_REASON = 400
_POLL_SECONDS = 0.05


@dataclass(frozen=True, slots=True)
class AgentSettings:
    model: str | None = None
    mask: Mask = BUILT_IN_MASK


@dataclass(frozen=True, slots=True)
class AgentTurn:
    status: Literal["ok", "timeout", "error"]
    skills: tuple[str, ...]  # by their ids in the catalog, in order
    text: str
    error: str | None
    unmasked_text: str = field(default="", repr=False)  # for assertions, and for a model's JSON


_DEFAULTS = AgentSettings()


def settings_for(workspace: Workspace, agent: str, model: str | None = None) -> AgentSettings:
    settings = workspace.settings
    return AgentSettings(model or dict(settings.models).get(agent), workspace.mask)


class AgentSession:
    """Use it in a `with` block. Sessions share nothing, so each may have a thread."""

    def __init__(
        self,
        agent: str,
        skills: Sequence[Skill],
        settings: AgentSettings = _DEFAULTS,
        *,
        resumable: bool = False,
        has_tools: bool = True,
    ) -> None:
        self._driver_class = driver_of(agent)
        self.agent = agent
        # The scratch folder is flat, so there the agent would find what it misses in the project.
        self._skills = tuple(
            skill
            for skill in skills
            if agent not in skill.too_deep_for and (agent == "claude" or not skill.is_command)
        )
        self._settings = settings
        self._resumable = resumable
        self._has_tools = has_tools
        self._session_id = ""
        self._cancelled = Event()
        self._busy = Lock()

    def __enter__(self) -> Self:
        self._program = _find_program(self.agent)
        self._scratch = Scratch()
        self.folder = self._scratch.folder
        self.driver = self._driver_class(
            self.folder,
            self._scratch.private,
            self._settings.model,
            self._resumable,
            self._has_tools,
        )
        try:
            self._scratch.fill(self._skills, CLIS[self.agent].scratch_skills, self.driver.files())
        except BaseException:
            self._scratch.remove()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.cancel()
        self._scratch.remove()

    def send(self, phrase: str, timeout: float) -> AgentTurn:
        """Run one turn. In a resumable session, a later call continues the conversation."""
        return self.masked(self._unmasked_turn(phrase, timeout))

    def masked(self, turn: AgentTurn) -> AgentTurn:
        mask, installed = self._settings.mask, {skill.id for skill in self._skills}
        skills = tuple(name if name in installed else mask(name) for name in turn.skills)
        return AgentTurn(
            turn.status, skills, mask(turn.text), turn.error and mask(turn.error), turn.text
        )

    def _unmasked_turn(self, phrase: str, timeout: float) -> AgentTurn:
        if self._cancelled.is_set():
            return AgentTurn("error", (), "", f"{self.agent}: the run was cancelled")
        arguments = self.driver.headless(self._session_id)
        try:
            output = self.run(arguments, self.driver.escape(phrase), timeout)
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
        if problem := self._error_of(output, stream) or self._failed_load(stream, skills):
            return AgentTurn("error", skills, stream.text, f"{self.agent}: {problem}")
        if stream.out_of_turns and not skills:  # with more turns it might have chosen one
            return AgentTurn("timeout", (), stream.text, f"{self.agent}: ran out of turns")
        return AgentTurn("ok", skills, stream.text, None)

    def cancel(self) -> None:
        """End the running turn's process tree, and refuse later turns."""
        self._cancelled.set()
        with self._busy:  # held until the process tree has ended
            pass

    def interactive_command(self) -> tuple[list[str], dict[str, str]]:
        """The command and its full environment. Pass typed text through `driver.escape`."""
        return [self._program, *self.driver.interactive()], self._environment()

    def run(self, arguments: Sequence[str], stdin: str, timeout: float) -> ProgramOutput:
        """Run the CLI in this workspace, with any arguments."""
        command, environment = [self._program, *arguments], self._environment()
        try:
            with self._busy:
                return run_process_tree(
                    command, self.folder, environment, stdin, timeout, self._cancelled
                )
        except (OSError, ValueError) as error:
            raise TrigmineError(
                f"{self._program} did not start: {self.excerpt(str(error))}. "
                f"Check that `{self.agent} --version` works."
            ) from error

    def excerpt(self, output: str) -> str:
        """The end of the CLI's output, as one masked line that is safe to print."""
        plain = _STACK_FRAME.sub("", _COLOUR.sub("", output))
        masked = self._settings.mask(plain)
        line = " ".join("".join(c if c.isprintable() else " " for c in masked).split())
        return line if len(line) <= _LONGEST_REASON else f"...{line[-_LONGEST_REASON:]}"

    def _environment(self) -> dict[str, str]:
        own = {k: v for k, v in os.environ.items() if not _NOT_INHERITED.fullmatch(k)}
        return own | self.driver.environment() | {"PWD": str(self.folder)}

    def _id_of(self, name: str) -> str:
        if any(skill.id == name for skill in self._skills):
            return name
        return next((skill.id for skill in self._skills if skill.declared_name == name), name)

    def _error_of(self, output: ProgramOutput, stream: Stream) -> str | None:
        if output.ending == "cancelled":
            return "the run was cancelled"
        if output.ending == "flooded":
            return f"printed more than {MAX_OUTPUT_BYTES // 2**20} MB"
        if stream.failure:
            return self.excerpt(stream.failure)
        if output.code and not stream.out_of_turns:
            return f"exited with {output.code}: {self.excerpt(output.stderr) or 'no message'}"
        if stream.parse_error:
            return stream.parse_error
        return None if stream.finished else "its output ended before the turn did"

    def _failed_load(self, stream: Stream, loaded: tuple[str, ...]) -> str | None:
        """An error message if a skill failed to load.

        Trying a name that is not installed is no error if the model also loaded a skill.
        """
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
        f"{agent} is not on PATH. Install it with `npm install -g {CLIS[agent].package}`, "
        "and log in."
    )


class SessionGroup:
    """Sessions in several threads, which `stop` ends together."""

    def __init__(self) -> None:
        self.is_stopped = False
        self._open: set[AgentSession] = set()
        self._lock = Lock()

    @contextmanager
    def open(self, session: AgentSession) -> Iterator[AgentSession]:
        with self._lock:
            if self.is_stopped:
                raise TrigmineError(f"{session.agent}: the run was cancelled")
            self._open.add(session)
        try:
            with session:
                yield session
        finally:
            with self._lock:
                self._open.remove(session)

    def stop(self) -> None:
        """On return, no process is running and no scratch workspace is left."""
        while not self.is_stopped or self._open:
            with suppress(KeyboardInterrupt):  # a second Ctrl-C must not leave a session running
                with self._lock:
                    self.is_stopped = True
                    sessions = list(self._open)
                for session in sessions:
                    session.cancel()
                time.sleep(_POLL_SECONDS if sessions else 0)
