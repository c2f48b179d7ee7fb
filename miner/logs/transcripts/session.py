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
from miner.logs.conversation import CLEARS, COMMAND, HEADLESS, INTERRUPTED, SUBAGENT, Turn, is_reply
from miner.logs.json_lines import MAX_LINE_BYTES, JsonObject, parse_object
from miner.logs.listing import Listing, ListingEntry, by_name
from miner.logs.times import nanoseconds
from miner.logs.transcripts.activation import Activations
from miner.logs.transcripts.conversations import Transcript
from miner.query import ReadOptions

TOOL_RESULT = "tool_result"
INJECTED = "injected"
SUMMARY = "summary"
REPLAYED = "replayed"
REWOUND = "rewound"
IMPORTED = "imported"
OWN_RUN = "trigmine_run"


_LEADING_NAME = re.compile(r"[/$]([\w:.-]+)(?:\s|$)")
_USER_ROW = re.compile(
    rb'"type": ?"(?:user|user_message|UserMessage|user\.message)"|"role": ?"user"'
)
_TOOL_OUTPUT = re.compile(rb'"(?:tool_result|tool_use_id|functionResponse)"')


class Session:
    """A reader calls one of `ask`, `skip` and `count` for each row."""

    def __init__(self, agent: str, options: ReadOptions, reading: Reading | None = None) -> None:
        self.reading = reading or Reading()
        self.id = ""
        self.parent: str | None = None  # for a subagent, the id of the session that started it
        self.forked_from: str | None = None  # see `Transcript`
        self.time: object = None  # of the row being read, as it is written there
        self.is_headless = False
        self.names: dict[str, str] = {}  # folder name to skill name, where the two differ
        self.listing: Listing | None = None
        self._agent, self._options = agent, options
        self._folder = ""
        self._is_own_run = False
        self._is_elsewhere = bool(options.project)  # until a row names the folder
        if options.project:
            self.reading.is_in_project = bool(self.reading.is_in_project)
        self._turns: list[tuple[Turn, Activations]] = []
        self.turn, self.activations = Turn("", is_typed=False), Activations(agent)
        self._is_recorded = False  # whether `turn` is among `_turns`
        self._loaded: set[str] = set()  # skills loaded by the turns that have ended
        self._unloaded: set[str] = set()  # skills of the current turn that were since unloaded

    def subagent(self, parent: str) -> "Session":
        """A session for a subagent whose rows are in this one's file."""
        session = Session(self._agent, self._options, self.reading)
        session.parent, session.is_headless = parent, self.is_headless
        session.set_working_folder(self._folder)
        return session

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
        if self._options.project:
            self._is_elsewhere = not _is_inside(folder, self._options.project_folders)
            self.reading.is_in_project = self.reading.is_in_project or not self._is_elsewhere

    def list_skills(
        self, entries: Iterable[ListingEntry], *, is_update: bool = False, for_turn: bool = False
    ) -> None:
        """Records the listing of the prompts that follow and, with `for_turn`, of the last one.

        An update says nothing of the skills that it lacks, so it needs a whole listing before it.
        """
        if self.listing or not is_update:
            kept = self.listing.entries if self.listing and is_update else {}
            self.listing = Listing(self._agent, {**kept, **by_name(entries)})
        if for_turn:
            self.turn.listing = self.listing

    def end_turn(self) -> None:
        """Ends the turn. What the agent does before the next prompt is credited to no request."""
        self._loaded |= self._skills_of_turn() - self._unloaded
        self.turn = Turn("", time=nanoseconds(self.time), is_typed=False)
        self.activations, self._unloaded, self._is_recorded = Activations(self._agent), set(), False

    def unload_skills(self, keep: Iterable[str] = ()) -> None:
        """Forgets the loaded skills, after the conversation was compacted, cleared or rewound."""
        self._loaded, self._unloaded = set(keep), self._skills_of_turn()

    def restore_skills(self, skills: Iterable[str]) -> None:
        """Records that the agent gave the model these skills again, after a compaction."""
        self._loaded.update(skills)

    def keep_unloaded(self, skill: str) -> None:
        """Records that the turn's skill ran in a subagent, so the model does not have it."""
        self._unloaded.add(skill)

    def _skills_of_turn(self) -> set[str]:
        return {*self.activations.skills, *self.turn.named}

    def skip_program_task(self, reason: str = INJECTED) -> None:
        """Skips a task that a program gave the agent. The task's skills belong to no request."""
        self.end_turn()
        self.skip(reason)

    def ask(self, text: str, row_id: str, *, mid_turn: bool = False) -> Turn:
        """Start a turn. `row_id` must be the same in every copy of the row."""
        self.end_turn()
        self.turn.text, self.turn.is_typed = text, self.parent is None
        self.turn.is_mid_turn, self.turn.loaded = mid_turn, sorted(self._loaded)
        if CLEARS.match(text):
            self.unload_skills()
        self._record_turn(row_id)
        return self.turn

    def _record_turn(self, row_id: str) -> None:
        turn = self.turn
        if row_id:
            # Some ids are unique only within a session. Adding a hash of the text keeps different
            # requests from being merged.
            turn.id = f"{self._agent}:{row_id}:{text_digest(turn.text)}"
        if self._is_own_run:
            turn.reason = OWN_RUN
        elif self.is_headless and not self._options.include_headless:
            turn.reason = HEADLESS
        turn.is_scripted = turn.reason in (OWN_RUN, HEADLESS)
        if not turn.is_typed:
            turn.reason = OTHER_KIND if self.parent is None else SUBAGENT
        turn.is_elsewhere, turn.listing = self._is_elsewhere, self.listing
        self._turns.append((turn, self.activations))
        self._is_recorded = True

    def reopen(self, turn: Turn) -> None:
        if turn is not self.turn:
            self.end_turn()
            self.turn, self.activations = next(p for p in reversed(self._turns) if p[0] is turn)
            self._is_recorded = True
            # Already in `_loaded`, unless they were unloaded since.
            self._unloaded = self._skills_of_turn()

    def skip(self, reason: str) -> None:
        self.reading.left_out[reason if self.parent is None else SUBAGENT] += 1

    def count(self, *, used: bool) -> None:
        """Counts a row that is not a prompt. It counts as used only during a person's turn.

        Outside one, the first row that loads a skill becomes a turn, so that the use is counted.
        """
        if used and self.turn.is_typed:
            self.reading.used += 1
        elif used and not self._is_recorded and self.activations.skills:
            self.turn.time = self.turn.time or nanoseconds(self.time)
            self._record_turn(
                f"{self.turn.time}:{self.activations.skills}" if self.turn.time else ""
            )
        else:
            self.skip(OTHER_KIND)

    def interrupt(self) -> None:
        self.turn.reason = self.turn.reason or INTERRUPTED

    def mark_rewound(self) -> None:
        """Records that the person replaced the prompt before the model had answered it."""
        self.turn.reason = self.turn.reason or REWOUND

    def mark_failed(self) -> None:
        """Records an API error or a hook's veto. A turn that has no skill yet is interrupted."""
        if not self.activations.skills:
            self.interrupt()

    def finish(self) -> Reading:
        asked = ""
        for turn, activations in self._turns:
            asked = asked if is_reply(turn.text) else turn.text
            listed = turn.listing.entries if turn.listing else {}
            inspected = activations.inspected(asked, listed)
            turn.skills = self._named(s for s in activations.skills if s not in inspected)
            # The model has the text of a skill that it read, so that skill was not missed.
            turn.loaded = self._named([*turn.loaded, *inspected])
            name = leading_name(turn.text) if turn.text.startswith("/") else ""
            is_command = turn.reason in (None, COMMAND) and not turn.named
            if is_command and name and (":" in name or (turn.reason and name in listed)):
                turn.named = [name]
            if turn.reason == COMMAND and (turn.named or name in turn.skills):
                turn.reason = None
        turns = [turn for turn, _ in self._turns]
        for turn in turns:
            turn.text = turn.text if turn.is_typed else ""
        conversation = Transcript(self._agent, self.id, turns, self.parent, self.forked_from)
        self.reading.records.append(conversation)
        return self.reading

    def _named(self, skills: Iterable[str]) -> list[str]:
        return list(dict.fromkeys(self.names.get(skill, skill) for skill in skills))


def text_digest(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(text.encode(errors="replace"))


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
