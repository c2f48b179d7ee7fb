"""Turns the conversations of all transcripts into requests.

This waits until every file is read, because a subagent or a fork has a file of its own.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from miner.logs.adapter import Reading
from miner.logs.conversation import Turn, requests_of
from miner.query import ReadOptions


@dataclass(slots=True)
class Transcript:
    agent: str
    id: str  # empty if the transcript has none
    turns: list[Turn]
    parent: str | None = None  # for a subagent, the id of the conversation that started it
    # For a fork, the id of the conversation that it copies. Empty if that is not recorded.
    forked_from: str | None = None


def join_conversations(readings: list[Reading], options: ReadOptions) -> None:
    conversations: list[Transcript] = [one for reading in readings for one in reading.records]
    by_id = defaultdict(list)
    for conversation in conversations:
        by_id[conversation.agent, conversation.id].append(conversation)
    _identify_copied_turns(conversations, by_id)
    _credit_subagents(conversations, by_id)
    for file, reading in enumerate(readings):
        own, reading.records = reading.records, []
        for place, conversation in enumerate(own):
            turns = conversation.turns
            # Copies of a transcript get one name, and so count as one conversation.
            first = next((turn.id for turn in turns if turn.id), f"{file}:{place}")
            reading.records += requests_of(turns, f"{conversation.id}:{first}")
            reading.listings |= {turn.listing.id: turn.listing for turn in turns if turn.listing}


_ById = dict[tuple[str, str], list[Transcript]]


def _identify_copied_turns(conversations: Sequence[Transcript], by_id: _ById) -> None:
    """Gives each turn that a fork copied the id of its original, so that it counts once."""
    if all(one.forked_from is None for one in conversations):
        return
    originals: dict[object, str | None] = {}
    for conversation in sorted(conversations, key=lambda one: one.forked_from is not None):
        for turn in conversation.turns:
            original = originals.setdefault((conversation.agent, turn.time, turn.text), turn.id)
            if conversation.forked_from is not None and turn.time:
                turn.id = original
        # Codex gives the copies new times too, so there they are known by coming first.
        if conversation.agent == "codex" and conversation.forked_from:
            for source in by_id.get((conversation.agent, conversation.forked_from), ()):
                _identify_by_position(conversation.turns, source.turns)


def _identify_by_position(fork: Sequence[Turn], source: Sequence[Turn]) -> None:
    for turn, original in zip(fork, source, strict=False):
        if turn.text != original.text:
            break
        turn.id = original.id


def _credit_subagents(conversations: Sequence[Transcript], by_id: _ById) -> None:
    """Moves each subagent's skills to the turn that started it, and to every copy of that turn."""
    copies = defaultdict(list)
    for conversation in conversations:
        for turn in conversation.turns if conversation.parent is None else ():
            copies[turn.id].append(turn)
    for subagent in conversations:
        for task in subagent.turns if subagent.parent is not None else ():
            if task.id and task.id in copies:  # history that the subagent inherited
                task.skills = []
            elif task.skills and (origin := _origin_of(task, subagent, by_id)):
                for turn in copies[origin.id] if origin.id else [origin]:
                    turn.skills += [skill for skill in task.skills if skill not in turn.skills]
                task.skills = []


def _origin_of(task: Turn, subagent: Transcript, by_id: _ById) -> Turn | None:
    """The turn of the main conversation during which the subagent was given this task."""
    turns = [turn for main in _ancestors(subagent, by_id) for turn in main.turns]
    if giver := next((turn for turn in turns if {*turn.delegated} & {*task.delegated}), None):
        return giver
    earlier = [turn for turn in turns if turn.time and task.time and turn.time <= task.time]
    return max(reversed(earlier), key=lambda turn: turn.time or 0, default=None)


def _ancestors(subagent: Transcript, by_id: _ById) -> Iterator[Transcript]:
    """The main conversation above a subagent, once for each transcript that holds it."""
    waiting, seen = [subagent.parent], set()
    for parent in waiting:
        if parent is not None and parent not in seen:
            seen.add(parent)
            for found in by_id.get((subagent.agent, parent), ()):
                waiting.append(found.parent)
                if found.parent is None:
                    yield found
