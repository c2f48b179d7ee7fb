"""Collecting one session's turns, while each of its rows is counted exactly once."""

import re
from collections.abc import Callable, Iterator

import xxhash

from miner.logs.adapter import BROKEN, OTHER_KIND, Reading
from miner.logs.content import Content
from miner.logs.conversation import COMMAND, HEADLESS, Turn, requests_of
from miner.logs.json_lines import numbered_lines, parse_object
from miner.logs.transcripts.activation import Activations
from miner.logs.transcripts.fields import Row, nanoseconds
from miner.query import ReadOptions

TOOL_RESULT = "tool_result"
INJECTED = "injected"
SUMMARY = "summary"
SUBAGENT = "subagent"
REPLAYED = "replayed"
REWOUND = "rewound"
INTERRUPTED = "interrupted"
OWN_RUN = "trigmine_run"

SCRATCH_PREFIX = "trigmine-scratch-"  # of the folders in which trigmine itself runs agents

_LEADING_NAME = re.compile(r"[/$]([\w:.-]+)(?:\s|$)")
_USER_ROW = re.compile(rb'"type": ?"(?:user|user_message|UserMessage|user\.message)"')
_TOOL_OUTPUT = re.compile(rb'"(?:tool_result|tool_use_id|functionResponse)"')


class Session:
    """A reader calls one of `ask`, `skip` and `count` for each row."""

    def __init__(self, agent: str, options: ReadOptions, reading: Reading | None = None) -> None:
        self.reading = reading or Reading()
        self.names: dict[str, str] = {}  # of skills whose folder is called something else
        self._agent = agent
        self._is_own_run = False
        self._options = options
        self._turns: list[tuple[Turn, Activations]] = []
        self.end_turn()

    def rows_in(
        self, content: Content, on_lost_prompt: Callable[[], None] | None = None
    ) -> Iterator[Row]:
        """The file's JSON lines. Broken ones are counted here."""
        for number, line in numbered_lines(content.path):
            if (row := parse_object(line)) is not None:
                yield row
            elif self.broken(number, line):
                (on_lost_prompt or self.end_turn)()

    def broken(self, number: int, line: bytes) -> bool:
        """Whether the line was a prompt, whose skills the turn before must not be given."""
        self.skip(BROKEN)
        self.reading.first_bad_line = self.reading.first_bad_line or number
        return bool(_USER_ROW.search(line) and not _TOOL_OUTPUT.search(line))

    def ran_in(self, folder: str) -> None:
        """The phrases that trigmine itself sent to an agent are no evidence of what people type."""
        self._is_own_run |= SCRATCH_PREFIX in folder

    def end_turn(self) -> None:
        """What the agent does from here on answers no message of a person."""
        self.turn = Turn("")
        self.activations = Activations(self._agent)

    def ask(self, text: str, row_id: str, time: object, *, headless: bool = False) -> Turn:
        """Start a turn. `row_id` must be the same in every copy of the row."""
        self.end_turn()
        self.turn = Turn(text, time=nanoseconds(time))
        if row_id:
            # With the text, ids that only count within a session cannot merge different requests.
            seal = xxhash.xxh3_64_hexdigest(text.encode(errors="replace"))
            self.turn.id = f"{self._agent}:{row_id}:{seal}"
        if self._is_own_run:
            self.turn.reason = OWN_RUN
        elif headless and not self._options.include_headless:
            self.turn.reason = HEADLESS
        self._turns.append((self.turn, self.activations))
        return self.turn

    def reopen(self, turn: Turn) -> None:
        self.turn, self.activations = next(p for p in reversed(self._turns) if p[0] is turn)

    def skip(self, reason: str) -> None:
        self.reading.left_out[reason] += 1

    def count(self, *, used: bool) -> None:
        """A row that is no prompt. It is only of use while there is a turn to tell about."""
        if used and self._turns and self._turns[-1][0] is self.turn:
            self.reading.used += 1
        else:
            self.skip(OTHER_KIND)

    def interrupt(self) -> None:
        self.turn.reason = self.turn.reason or INTERRUPTED

    def break_off(self) -> None:
        """The model's service failed, which only matters if no skill was chosen by then."""
        if not self.activations.skills:
            self.interrupt()

    def finish(self) -> Reading:
        for turn, activations in self._turns:
            turn.skills = [self.names.get(skill, skill) for skill in activations.skills]
            if (name := leading_name(turn.text)) in turn.skills:
                turn.named = turn.named or [name]
            if turn.named and turn.reason == COMMAND:
                turn.reason = None
        self.reading.records += requests_of([turn for turn, _ in self._turns])
        return self.reading


def leading_name(text: str) -> str:
    """The name in a message that opens with /name or $name."""
    match = _LEADING_NAME.match(text)
    return match[1] if match else ""
