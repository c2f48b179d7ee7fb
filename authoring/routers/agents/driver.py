"""How to run an agent CLI. Each agent in `miner.agents` names its own subclass of `Driver`."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import ClassVar

from authoring.catalog.skills import Skill
from authoring.routers.agents.screens import ScreenLayout
from miner.agents import CLIS
from miner.errors import TrigmineError
from miner.logs.json_lines import JsonObject, parse_object
from miner.logs.transcripts.activation import Activations, effect_of


class Stream:
    """What has been parsed so far from the JSON lines of one headless turn."""

    def __init__(self, agent: str) -> None:
        self.session_id = ""
        self.messages: list[str] = []
        self.finished = False  # the event that closes a turn was seen
        self.out_of_turns = False
        self.failure = ""  # as the CLI reported it
        self.parse_error = ""
        self.failed_loads: dict[str, str] = {}  # skill: why
        self._agent = agent
        self._activations = Activations(agent)
        self._attempts: dict[str, list[str]] = {}

    def read(self, output: bytes, read_row: Callable[["Stream", JsonObject], None]) -> None:
        started = False
        for number, line in enumerate(output.splitlines(), 1):
            if (row := parse_object(line)) is not None:
                started = True
                read_row(self, row)
            # Launchers print notices before the stream. A bad line later on may hide an activation.
            elif line.strip() and (started or line.lstrip().startswith(b"{")):
                self.parse_error = (
                    self.parse_error or f"line {number} of its output is not a JSON object"
                )

    def call(self, tool: str, arguments: object, call_id: str) -> None:
        if effect := effect_of(self._agent, tool, arguments):
            self._activations.add(effect, call_id)
            self._attempts[call_id] = effect.loaded + effect.read

    def fail(self, call_id: str, reason: str) -> None:
        self._activations.fail(call_id)
        self.failed_loads |= dict.fromkeys(self._attempts.get(call_id, ()), reason)

    @property
    def skills(self) -> list[str]:
        return self._activations.skills

    @property
    def text(self) -> str:
        return "\n".join(filter(None, self.messages))


WORD_JOINER = "\N{WORD JOINER}"  # invisible, and not white space, so no CLI trims it
_LEADING_COMMAND = re.compile(r"^(?=\s*[/!])")


@dataclass(frozen=True, slots=True)
class ListedSkill:
    """A skill that the CLI says it can offer to the model."""

    name: str
    path: str = ""  # empty if the CLI does not say
    is_described: bool = True


@dataclass(frozen=True)
class Driver(ABC):
    folder: Path
    private: Path
    model: str | None
    resumable: bool
    has_tools: bool = True  # tools that load a skill; without them the model can only reply

    screen: ClassVar[ScreenLayout]  # for --tmux
    # Where, inside a phrase, the CLI would see a file to include or a skill to load.
    mention: ClassVar[re.Pattern[str] | None] = None
    listing_input: ClassVar[str] = ""

    @abstractmethod
    def headless(self, session_id: str) -> list[str]:
        """Arguments for one turn, read from stdin. With an id, the turn continues that session."""

    @abstractmethod
    def interactive(self) -> list[str]:
        """Arguments for the interactive UI, with the same restrictions as a headless turn."""

    @abstractmethod
    def listing(self) -> list[str]:
        """Arguments that make the CLI list its skills without asking a model."""

    @abstractmethod
    def read_listing(self, output: str) -> list[ListedSkill]:
        """Parse the output of `listing`. Raises ValueError if it is not a list of skills."""

    @staticmethod
    @abstractmethod
    def read_row(stream: Stream, row: JsonObject) -> None:
        """Update `stream` from one JSON row of a headless turn."""

    def environment(self) -> dict[str, str]:
        """Variables to add to the user's environment."""
        return {}

    def files(self) -> dict[Path, str]:
        """Settings files to write before the first run, as text by path."""
        return {}

    def lists(self, skill: Skill) -> bool:
        """Whether `listing` shows this skill if the CLI has loaded it."""
        return True

    def warnings(self, wanted: list[ListedSkill]) -> list[str]:
        """Warnings about quirks of this CLI that could make its results misleading."""
        return []

    def escape(self, phrase: str) -> str:
        """Escape commands and mentions, so that the CLI treats the phrase as plain text.

        Most phrases need no change.
        """
        phrase = _LEADING_COMMAND.sub(WORD_JOINER, phrase)
        return self.mention.sub(WORD_JOINER, phrase) if self.mention else phrase

    def model_option(self) -> list[str]:
        return [f"--model={self.model}"] if self.model else []


def listed_objects(output: str) -> list[JsonObject]:
    """The objects of the JSON list in `output`. Notices may come before the list."""
    start = re.search(r"^\[\s*[{\]]", output, re.MULTILINE)
    document = parse_object(f'{{"items": {output[start.start() :]}}}') if start else None
    if document is None:
        raise ValueError("no JSON list")
    return [item for item in document["items"] if isinstance(item, dict)]


def driver_of(agent: str) -> type[Driver]:
    if agent not in CLIS:
        raise TrigmineError(f"Unknown agent {agent!r}. Use {', '.join(CLIS)}.")
    driver: type[Driver] = resolve_name(CLIS[agent].driver)
    return driver
