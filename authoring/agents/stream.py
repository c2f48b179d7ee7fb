"""What a headless run's JSON Lines say about one turn. Each driver reads its own rows."""

from collections.abc import Callable

from miner.logs.json_lines import parse_object
from miner.logs.transcripts.activation import Activations, effect_of
from miner.logs.transcripts.fields import Row


class Stream:
    def __init__(self, agent: str) -> None:
        self.session_id = ""
        self.messages: list[str] = []
        self.finished = False  # the event that closes a turn was seen
        self.out_of_turns = False
        self.failure = ""  # as the CLI reported it
        self.damage = ""
        self.failed_loads: dict[str, str] = {}  # skill: why
        self._agent = agent
        self._activations = Activations(agent)
        self._attempts: dict[str, list[str]] = {}

    def read(self, output: bytes, read_row: Callable[["Stream", Row], None]) -> None:
        started = False
        for number, line in enumerate(output.splitlines(), 1):
            if (row := parse_object(line)) is not None:
                started = True
                read_row(self, row)
            # Launchers print notices before the stream; anything later may be a lost activation.
            elif line.strip() and (started or line.lstrip().startswith(b"{")):
                self.damage = self.damage or f"line {number} of its output is not a JSON object"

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
