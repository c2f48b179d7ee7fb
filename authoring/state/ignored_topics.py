"""The topics that a person does not want to see again, in .trigmine/topics.jsonl.

The file is meant for git, so it holds digests and no text.
"""

import secrets
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path

from authoring.json_output import Json
from authoring.state.record_files import STATE_FOLDER, RecordFile
from miner.records import Topic
from miner.text.keys import KEY_VERSION, key_digest, keys_of

FORMAT_VERSION = 1
_MOST_MEMBERS = 200
_MIN_SHARED = 1 / 3


@dataclass(frozen=True, slots=True)
class _Ignored:
    id: str
    words: tuple[str, ...] = ()  # digests; empty in a line that takes this id back
    members: tuple[str, ...] = ()  # the key digests of its most central phrases


class IgnoredTopics:
    def __init__(self, root: Path, warn: Callable[[str], None]) -> None:
        self._file = RecordFile(root / STATE_FOLDER / "topics.jsonl", FORMAT_VERSION, "topic")
        lines = self._file.read(_parsed, warn)
        restored = {line.id for line in lines if not line.members}
        self._ignored = [line for line in lines if line.id not in restored]

    def __contains__(self, topic: Topic) -> bool:
        return bool(self._records_of(topic))

    def add(self, topic: Topic) -> None:
        record = _Ignored(secrets.token_hex(6), _words(topic), _members(topic))
        self._append([record])
        self._ignored.append(record)

    def remove(self, topic: Topic) -> None:
        records = self._records_of(topic)
        self._append([_Ignored(record.id) for record in records])
        self._ignored = [record for record in self._ignored if record not in records]

    def _records_of(self, topic: Topic) -> list[_Ignored]:
        """A topic is known by its phrases or, once the logs have moved on, by its words."""
        if not self._ignored:
            return []
        words, members = set(_words(topic)), set(_members(topic))
        return [
            record
            for record in self._ignored
            if len(members.intersection(record.members)) >= _MIN_SHARED * len(members)
            or len(words.intersection(record.words)) >= 2
            or (words and words == set(record.words))
        ]

    def _append(self, records: list[_Ignored]) -> None:
        self._file.append({"key_version": KEY_VERSION, **asdict(record)} for record in records)
        self._file.keep_mergeable()


def _words(topic: Topic) -> tuple[str, ...]:
    return tuple(map(key_digest, topic.words))


def _members(topic: Topic) -> tuple[str, ...]:
    return tuple(map(key_digest, keys_of([one.phrase for one in topic.phrases[:_MOST_MEMBERS]])))


def _parsed(record: Json) -> _Ignored:
    match record:
        case {"id": str(id_), "words": list(words), "members": list(members)}:
            return _Ignored(id_, tuple(map(str, words)), tuple(map(str, members)))
    raise ValueError("not a topic")
