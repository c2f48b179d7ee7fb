"""Collecting one session's turns, while each of its rows is counted exactly once."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

import xxhash

from miner.agents import SCRATCH_PREFIX
from miner.errors import UnreadableError
from miner.logs.adapter import OTHER_KIND, Reading
from miner.logs.content import Content
from miner.logs.conversation import CLEARS, COMMAND, HEADLESS, Turn, requests_of
from miner.logs.json_lines import MAX_LINE_BYTES, JsonObject, parse_object
from miner.logs.times import nanoseconds
from miner.logs.transcripts.activation import Activations
from miner.query import ReadOptions

TOOL_RESULT = "tool_result"
INJECTED = "injected"
SUMMARY = "summary"
SUBAGENT = "subagent"
REPLAYED = "replayed"
REWOUND = "rewound"
INTERRUPTED = "interrupted"
IMPORTED = "imported"
OWN_RUN = "trigmine_run"


_LEADING_NAME = re.compile(r"[/$]([\w:.-]+)(?:\s|$)")
_USER_ROW = re.compile(rb'"type": ?"(?:user|user_message|UserMessage|user\.message)"')
_TOOL_OUTPUT = re.compile(rb'"(?:tool_result|tool_use_id|functionResponse)"')


class Session:
    """A reader calls one of `ask`, `skip` and `count` for each row."""

    def __init__(self, agent: str, options: ReadOptions, reading: Reading | None = None) -> None:
        self.reading = reading or Reading()
        self.names: dict[str, str] = {}  # folder name to skill name, where the two differ
        self._agent = agent
        self._project_folders = options.project_folders
        self._folder = ""
        self._is_own_run = False
        self._is_elsewhere = bool(options.project)  # until a row names the folder
        if options.project:
            self.reading.is_in_project = bool(self.reading.is_in_project)
        self._keeps_headless = options.include_headless
        self._turns: list[tuple[Turn, Activations]] = []
        self.turn, self.activations = Turn(""), Activations(agent)
        self._loaded: set[str] = set()  # skills loaded by the turns that have ended
        self._unloaded: set[str] = set()  # skills of the current turn that were since unloaded

    def broken(self, number: int, line: bytes) -> bool:
        """Counts a broken line, and returns whether it looks like a prompt.

        If so, the skills that follow must not be credited to the previous turn.
        """
        self.reading.count_broken(number)
        return bool(_USER_ROW.search(line) and not _TOOL_OUTPUT.search(line))

    def set_working_folder(self, folder: str) -> None:
        """Sets the working folder of the prompts that follow, unless `folder` is empty."""
        if folder in ("", self._folder):
            return
        self._folder = folder
        # trigmine's own phrases are no evidence of what people type.
        self._is_own_run |= SCRATCH_PREFIX in folder
        if self._project_folders:
            self._is_elsewhere = not _is_inside(folder, self._project_folders)
            self.reading.is_in_project = self.reading.is_in_project or not self._is_elsewhere

    def end_turn(self) -> None:
        """Ends the turn. What the agent does before the next prompt is credited to no request."""
        self._loaded |= self._skills_of_turn() - self._unloaded
        self.turn, self.activations, self._unloaded = Turn(""), Activations(self._agent), set()

    def unload_skills(self, keep: Iterable[str] = ()) -> None:
        """Forgets the loaded skills, after the conversation was compacted, cleared or rewound."""
        self._loaded, self._unloaded = set(keep), self._skills_of_turn()

    def _skills_of_turn(self) -> set[str]:
        return {*self.activations.skills, *self.turn.named}

    def skip_program_task(self, reason: str = INJECTED) -> None:
        """Skips a task that a program gave the agent. The task's skills belong to no request."""
        self.end_turn()
        self.skip(reason)

    def ask(self, text: str, row_id: str, time: object, *, headless: bool = False) -> Turn:
        """Start a turn. `row_id` must be the same in every copy of the row."""
        self.end_turn()
        self.turn = Turn(text, time=nanoseconds(time), is_elsewhere=self._is_elsewhere)
        self.turn.loaded = sorted(self._loaded)
        if CLEARS.match(text):
            self.unload_skills()
        if row_id:
            # Some ids are unique only within a session. Adding a hash of the text keeps different
            # requests from being merged.
            text_hash = xxhash.xxh3_64_hexdigest(text.encode(errors="replace"))
            self.turn.id = f"{self._agent}:{row_id}:{text_hash}"
        if self._is_own_run:
            self.turn.reason = OWN_RUN
        elif headless and not self._keeps_headless:
            self.turn.reason = HEADLESS
        self._turns.append((self.turn, self.activations))
        return self.turn

    def reopen(self, turn: Turn) -> None:
        if turn is not self.turn:
            self.end_turn()
            self.turn, self.activations = next(p for p in reversed(self._turns) if p[0] is turn)
            # Already in `_loaded`, unless they were unloaded since.
            self._unloaded = self._skills_of_turn()

    def skip(self, reason: str) -> None:
        self.reading.left_out[reason] += 1

    def count(self, *, used: bool) -> None:
        """Counts a row that is not a prompt. It counts as used only during a person's turn."""
        if used and self._turns and self._turns[-1][0] is self.turn:
            self.reading.used += 1
        else:
            self.skip(OTHER_KIND)

    def interrupt(self) -> None:
        self.turn.reason = self.turn.reason or INTERRUPTED

    def mark_rewound(self) -> None:
        """Records that the person replaced the prompt before the model had answered it."""
        self.turn.reason = self.turn.reason or REWOUND

    def mark_api_error(self) -> None:
        """Records an API error. The turn counts as interrupted only if it has no skill yet."""
        if not self.activations.skills:
            self.interrupt()

    def finish(self) -> Reading:
        for turn, activations in self._turns:
            turn.skills = [self.names.get(skill, skill) for skill in activations.skills]
            turn.loaded = [self.names.get(skill, skill) for skill in turn.loaded]
            if (name := leading_name(turn.text)) in turn.skills:
                turn.named = turn.named or [name]
            if turn.named and turn.reason == COMMAND:
                turn.reason = None
        self.reading.records += requests_of([turn for turn, _ in self._turns])
        return self.reading


def _is_inside(folder: str, roots: tuple[str, ...]) -> bool:
    if "\0" in folder or not Path(folder).is_absolute():  # e.g. a path from another OS
        return False
    return any(map(Path(os.path.realpath(folder)).is_relative_to, roots))


def leading_name(text: str) -> str:
    """The name in a message that opens with /name or $name."""
    match = _LEADING_NAME.match(text)
    return match[1] if match else ""


def whole_document(content: Content) -> JsonObject:
    """A session that is saved as one JSON object."""
    if content.path.stat().st_size > MAX_LINE_BYTES:
        limit = MAX_LINE_BYTES // 2**20
        raise UnreadableError(f"the session is over the limit of {limit} MB. Leave this file out")
    text = content.path.read_bytes()
    # An export that was saved with its stderr opens with a line of progress.
    document = parse_object(text[max(text.find(b"{"), 0) :])
    if document is None:
        raise UnreadableError("the session's JSON is cut off or damaged. Copy or export it again")
    return document
