"""One conversation with an agent CLI, in a scratch workspace of its own."""

import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from threading import Event, Lock
from typing import Literal, Self

from authoring.catalog.skills import FIXTURE_FILE, SKILL_FILE, Skill, is_skill
from authoring.routers.agents.driver import Listed, Stream, driver_of
from authoring.routers.processes import MAX_OUTPUT_BYTES, ProgramOutput, run_tree
from authoring.workspace import Workspace
from miner.agents import AGENTS
from miner.errors import TrigmineError
from miner.logs.transcripts.session import SCRATCH_PREFIX
from miner.text.masking import Masker

_ANSWER_FOLDERS = {FIXTURE_FILE.parent.name, "evals"}
_CLUTTER = {".git", ".venv", "node_modules", "__pycache__"}
_DATA_SUFFIXES = {".json", ".jsonl", ".yaml", ".yml", ".csv"}
_BYTES_SNIFFED = 64 * 1024


class Scratch:
    """`folder` is the agent's; `private`, beside it, holds its policy and state."""

    def __init__(self) -> None:
        try:
            self._root = tempfile.TemporaryDirectory(
                prefix=SCRATCH_PREFIX, ignore_cleanup_errors=True
            )
        except OSError as error:
            raise _not_written(error) from error
        self.private = Path(self._root.name).resolve()
        # Agents file their transcripts under this name, which is how the readers leave them out.
        self.folder = self.private / self.private.name

    def fill(self, skills: Sequence[Skill], place: str, files: Mapping[Path, str]) -> None:
        try:
            _start_repository(self.folder / ".git")
            for skill in skills:
                if (skill.folder / SKILL_FILE).is_file():
                    _copy(skill.folder, self.folder / place / skill.id)
            for path, text in files.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_text(text, encoding="utf-8")
        except OSError as error:
            raise _not_written(error) from error

    def remove(self) -> None:
        self._root.cleanup()


def _start_repository(git: Path) -> None:
    """Agents look for skills and instructions in parent folders, up to a repository's root."""
    for name in ("objects", "refs"):
        (git / name).mkdir(parents=True)
    (git / "HEAD").write_bytes(b"ref: refs/heads/main\n")


def _copy(source: Path, target: Path, above: tuple[Path, ...] = ()) -> None:
    """Links become copies, so that no path in the workspace leads to an original."""
    inside = (*above, source.resolve())
    target.mkdir(parents=True)
    for path in source.iterdir():
        if path.name in _CLUTTER or _gives_answers(path):
            continue
        if path.is_file():
            shutil.copy(path, target / path.name)
        elif path.is_dir() and not is_skill(path):
            real = path.resolve()
            if not any(folder.is_relative_to(real) for folder in inside):
                _copy(path, target / path.name, inside)


def _gives_answers(path: Path) -> bool:
    if path.is_dir():
        return path.name in _ANSWER_FOLDERS
    if path.suffix.lower() in _DATA_SUFFIXES and path.is_file():
        with path.open("rb") as file:
            return b"should_trigger" in file.read(_BYTES_SNIFFED)
    return path.name.startswith(FIXTURE_FILE.stem)


def _not_written(error: OSError) -> TrigmineError:
    where = os.fspath(error.filename or "the temporary folder")
    return TrigmineError(
        f"{where}: {error.strerror}, so no scratch workspace was made. "
        "Make the skills readable, and check that TMPDIR is writable and has room."
    )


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
        self._skills = tuple(skills)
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
            self._scratch.fill(self._skills, AGENTS[self.agent].scratch_skills, self.driver.files())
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

    def run(self, arguments: Sequence[str], stdin: str, timeout: float) -> ProgramOutput:
        """The CLI in this workspace, with any arguments."""
        command, environment = [self._program, *arguments], self._environment()
        try:
            with self._busy:
                return run_tree(command, self.folder, environment, stdin, timeout, self._cancelled)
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
        return next((skill.id for skill in self._skills if skill.declared_name == name), name)

    def _fault(self, output: ProgramOutput, stream: Stream) -> str | None:
        if output.ending == "cancelled":
            return "the run was cancelled"
        if output.ending == "flooded":
            return f"printed more than {MAX_OUTPUT_BYTES // 2**20} MB"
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
        f"{agent} is not on PATH. Install it with `npm install -g {AGENTS[agent].package}`, "
        "and log in."
    )


_TIMEOUT = 90  # a first start may unpack or migrate a great deal
_VERSION = re.compile(r"\d+\.\d+(?:[.+-]\w+)*")


@dataclass(frozen=True, slots=True)
class Preflight:
    version: str
    warnings: tuple[str, ...]


def check_agent(
    agent: str, skills: Sequence[Skill], wanted: Sequence[Skill], settings: AgentSettings
) -> Preflight:
    with AgentSession(agent, skills, settings) as session:
        version = _VERSION.search(_ask(session, ["--version"]))
        listed = _list_skills(session)
        warnings: list[str] = []
        seen: list[Listed] = []
        for skill in wanted:
            entries = [entry for entry in listed if entry.name in (skill.id, skill.declared_name)]
            if not entries:
                raise _not_seen(agent, skill)
            seen += entries
            warnings += _rivals(session, skill, entries)
            if not skill.is_invocable:
                warnings.append(
                    f"{skill.id} is closed to the model, as by disable-model-invocation, so in the "
                    "agents that honour that no phrase can trigger it."
                )
        warnings += session.driver.warnings(seen)
    return Preflight(version[0] if version else "unknown", tuple(warnings))


def _list_skills(session: AgentSession) -> list[Listed]:
    driver = session.driver
    output = _ask(session, driver.listing(), driver.listing_input)
    try:
        return driver.read_listing(output)
    except ValueError as error:
        raise TrigmineError(
            f"{session.agent} did not list its skills ({error}). "
            f"Update it with `npm install -g {AGENTS[session.agent].package}`."
        ) from error


def _ask(session: AgentSession, arguments: list[str], stdin: str = "") -> str:
    output = session.run(arguments, stdin, _TIMEOUT)
    stdout = output.stdout.decode(errors="replace")
    if output.ending == "exited" and not output.code:
        return stdout
    what = f"exited with {output.code}" if output.ending == "exited" else "did not finish"
    said = session.excerpt(output.stderr or stdout) or "no message"
    raise TrigmineError(
        f"{session.agent} {what} while its set-up was checked: {said}. "
        f"Run `{session.agent}` yourself, and check that it is up to date and logged in."
    )


def _rivals(session: AgentSession, skill: Skill, entries: list[Listed]) -> list[str]:
    """Skills of the same name from outside the workspace."""
    others = [e for e in entries if e.path and session.folder.name not in Path(e.path).parts]
    effect = "overrides" if len(others) == len(entries) else "competes with"
    return [
        f"In {session.agent}, {session.excerpt(other.path)} {effect} the {skill.id} under test, "
        "and its activations count too. Move it away while you test."
        for other in others
    ]


def _not_seen(agent: str, skill: Skill) -> TrigmineError:
    return TrigmineError(
        f"{agent} does not see the skill {skill.id}. Check that {skill.folder / SKILL_FILE} has "
        f"valid frontmatter with a name and a description, and that neither the skill nor your "
        f"{agent} settings turn it off."
    )
