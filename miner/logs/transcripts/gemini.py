"""Gemini CLI's chats: a log of changes to a list of messages, or earlier the list itself."""

import re

from miner.logs.adapter import OTHER_KIND, EventAdapter, Reading
from miner.logs.content import Content
from miner.logs.conversation import COMMAND
from miner.logs.transcripts.fields import (
    Row,
    object_at,
    objects_at,
    text_at,
    text_of,
    whole_document,
)
from miner.logs.transcripts.session import (
    INJECTED,
    REPLAYED,
    REWOUND,
    SUBAGENT,
    SUMMARY,
    TOOL_RESULT,
    Session,
    leading_name,
)
from miner.query import ReadOptions

_NOT_TYPED = ("<session_context>", "<hook_context>", "System: Please continue")
_LOST_PROMPT: Row = {}  # holds the place of a broken line, which is counted already
_NAMED = re.compile(r"Use the skill (\S+)")
_INDENTED_HEADER = re.compile(rb'\s*\{\s*\n\s*"sessionId"\s*:')


def _recognises(content: Content) -> bool:
    if _INDENTED_HEADER.match(content.head):
        return b'"projectHash"' in content.head
    return any({"sessionId", "projectHash"} <= row.keys() for row in content.first_objects)


def _read(content: Content, options: ReadOptions) -> Reading:
    session = Session("gemini", options)
    session.ran_in(str(content.path))  # chats are filed under their project folder's name
    chat = _Chat(session)
    if _INDENTED_HEADER.match(content.head):
        chat.change(whole_document(content))
    else:
        for row in session.rows_in(content, chat.lose_prompt):
            chat.change(row)
    for message in chat.messages.values():
        if message is _LOST_PROMPT:
            session.end_turn()
        elif chat.is_subagent:
            session.skip(SUBAGENT)
        elif message.get("type") == "user":
            _user(session, message)
        else:
            _reply(session, message)
    return session.finish()


class _Chat:
    """The messages as they stand after every change. Counts the rows that are not among them."""

    def __init__(self, session: Session) -> None:
        self.messages: dict[str, Row] = {}
        self.is_subagent = False
        self._skip = session.skip

    def change(self, row: Row) -> None:
        if text_at(row, "id"):
            self._put(row)
            return
        self._skip(OTHER_KIND)
        header = object_at(row, "$set") or row
        self.is_subagent |= header.get("kind") == "subagent"
        if "$rewindTo" in row:
            ids = list(self.messages)
            self._remove(ids[ids.index(row["$rewindTo"]) :] if row["$rewindTo"] in ids else ids)
        elif "$patch" in row:
            self._patch(object_at(row, "$patch"))
        elif isinstance(header.get("messages"), list):
            messages = objects_at(header, "messages")
            kept = {text_at(message, "id") for message in messages}
            for key, message in self.messages.items():
                if message is not _LOST_PROMPT:
                    self._skip(REPLAYED if key in kept else REWOUND)
            self.messages = {}
            for message in messages:
                self._put(message)

    def lose_prompt(self) -> None:
        self.messages[f"#{len(self.messages)}"] = _LOST_PROMPT

    def _put(self, message: Row) -> None:
        key = text_at(message, "id") or f"#{len(self.messages)}"
        if key in self.messages:
            self._skip(REPLAYED)
        self.messages[key] = message

    def _remove(self, ids: list[str]) -> None:
        for key in ids:
            if self.messages.pop(key, _LOST_PROMPT) is not _LOST_PROMPT:
                self._skip(REWOUND)

    def _patch(self, patch: Row) -> None:
        for update in (patch, *objects_at(patch, "updates")):
            if "content" in update and (message := self.messages.get(text_at(update, "id"))):
                message["content"] = update["content"]
        self._remove(_ids(patch.get("removeIds")))
        order = [key for key in _ids(patch.get("orderIds")) if key in self.messages]
        for key in order:
            self.messages[key] = self.messages.pop(key)


def _ids(value: object) -> list[str]:
    return [key for key in value if isinstance(key, str)] if isinstance(value, list) else []


def _user(session: Session, message: Row) -> None:
    parts = (object_at(message, "content"), *objects_at(message, "content"))
    sent = text_of(message.get("content"))
    text = text_of(message.get("displayContent")) or sent
    if any("functionResponse" in part for part in parts):
        session.skip(TOOL_RESULT)
    elif text.startswith("<state_snapshot>"):
        session.skip(SUMMARY)
    elif text.startswith(_NOT_TYPED):
        session.skip(INJECTED)
    else:
        turn = session.ask(text, text_at(message, "id"), message.get("timestamp"))
        if named := _NAMED.fullmatch(sent):
            turn.named = [named[1]]
        elif text.startswith("?") or (text.startswith("/") and leading_name(text)):
            turn.reason = turn.reason or COMMAND


def _reply(session: Session, message: Row) -> None:
    kind, used = message.get("type"), False
    if kind == "info" and text_of(message.get("content")).startswith("Request cancelled"):
        session.interrupt()
        used = True
    for call in objects_at(message, "toolCalls"):
        if call.get("status") == "cancelled":
            session.interrupt()
            used = True
        elif call.get("status") != "error":
            used |= session.activations.call(text_at(call, "name"), call.get("args"))
    session.count(used=used)


GEMINI = EventAdapter("gemini", _recognises, _read)
