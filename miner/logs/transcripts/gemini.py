"""Gemini CLI's chats: a log of changes to a message list or, in older releases, the list itself."""

import hashlib
import os
import re
from collections.abc import Iterable
from contextlib import suppress

from miner.agents import SCRATCH_PREFIX
from miner.logs.adapter import OTHER_KIND, EventAdapter, Reading
from miner.logs.content import Content
from miner.logs.conversation import COMMAND
from miner.logs.json_lines import JsonObject, object_at, objects_at, text_at, text_of, texts_at
from miner.logs.transcripts.activation import effect_of
from miner.logs.transcripts.conversations import join_conversations
from miner.logs.transcripts.lines import LineReader, read_lines
from miner.logs.transcripts.session import (
    INJECTED,
    REPLAYED,
    REWOUND,
    SUMMARY,
    TOOL_RESULT,
    Session,
    leading_name,
    whole_document,
)
from miner.logs.typed import typed_part
from miner.query import ReadOptions

# Gemini CLI saves these messages exactly like prompts. Those in the first group continue the
# current turn; commands end it.
_INJECTED_PREFIXES = (
    *("<session_context>", "<hook_context>", "System: Please continue", "System: Potential loop"),
    *("Here is the user's editor context", "Here is a summary of changes in the user's editor"),
)
_COMMANDS = ("I ran the following shell command:", "You are an AI agent that brings the power of")
_CLIENT_CALL = re.compile(r"activate_skill-\d+-\w+")
_NAMED = re.compile(r"Use the skill (\S+)")
_INDENTED_HEADER = re.compile(rb'\s*\{\s*\n\s*"\w+"\s*:')
# With its keys sorted, a long chat has its header last.
_GEMINI_KEY = re.compile(rb'"projectHash"|"type":\s*"gemini"')


def _recognises(content: Content) -> bool:
    if _INDENTED_HEADER.match(content.head):
        return _GEMINI_KEY.search(content.head) is not None
    return any({"sessionId", "projectHash"} <= row.keys() for row in content.first_objects)


def _read(content: Content, options: ReadOptions) -> Reading:
    session = Session("gemini", options)
    session.set_working_folder(_working_folder(content, options.project_folders))
    reader = _GeminiReader(session, content.original.parent.name)
    if not _INDENTED_HEADER.match(content.head):
        return read_lines(content, reader)
    reader.take(whole_document(content))
    return reader.finish()


def _working_folder(content: Content, candidates: tuple[str, ...]) -> str:
    """The chat's working folder; empty if it is unknown.

    A chat holds only a hash of the path. The path itself is in `.project_root`, next to the chats
    folder.
    """
    if SCRATCH_PREFIX in str(content.original):  # chats are filed under the folder's name
        return str(content.original)
    with suppress(OSError):
        return os.fsdecode((content.original.parent.parent / ".project_root").read_bytes()).strip()
    for folder in candidates:
        hashed = hashlib.sha256(os.fsencode(folder)).hexdigest()
        in_header = re.search(rb'"projectHash":\s*"%b"' % hashed.encode(), content.head)
        if in_header or hashed in content.original.parts:
            return folder
    return ""


class _GeminiReader(LineReader):
    """Applies each change to the message list, and counts the rows that do not end up in it."""

    def __init__(self, session: Session, folder: str) -> None:
        super().__init__(session)
        # None is a placeholder for a broken line, which has already been counted.
        self.messages: dict[str, JsonObject | None] = {}
        self._folder = folder  # a subagent's chat is in a folder named after its parent's session

    def finish(self) -> Reading:
        _give_calls_to_commands(filter(None, self.messages.values()))
        for message in self.messages.values():
            if message is None:
                self.session.end_turn()
                continue
            self.session.time = message.get("timestamp")
            if message.get("type") == "user":
                _user(self.session, message)
            else:
                _reply(self.session, message)
        return self.session.finish()

    def take(self, row: JsonObject) -> None:
        if text_at(row, "id"):
            self._put(row)
            return
        header = object_at(row, "$set") or row
        self.session.id = self.session.id or text_at(header, "sessionId")
        if header.get("kind") == "subagent":
            self.session.parent = self._folder
        self.session.skip(OTHER_KIND)
        if "$rewindTo" in row:
            ids = list(self.messages)
            self._remove(ids[ids.index(row["$rewindTo"]) :] if row["$rewindTo"] in ids else ids)
        elif "$patch" in row:
            self._patch(object_at(row, "$patch"))
        elif isinstance(header.get("messages"), list):
            messages = objects_at(header, "messages")
            kept = {text_at(message, "id") for message in messages}
            for key, message in self.messages.items():
                if message is not None:
                    self.session.skip(REPLAYED if key in kept else REWOUND)
            self.messages = {}
            for message in messages:
                self._put(message)

    def on_broken_prompt(self) -> None:
        self.messages[f"#{len(self.messages)}"] = None

    def _put(self, message: JsonObject) -> None:
        key = text_at(message, "id") or f"#{len(self.messages)}"
        if key in self.messages:
            self.session.skip(REPLAYED)
        self.messages[key] = _without_output(message)

    def _remove(self, ids: list[str]) -> None:
        for key in ids:
            if self.messages.pop(key, None) is not None:
                self.session.skip(REWOUND)

    def _patch(self, patch: JsonObject) -> None:
        for update in (patch, *objects_at(patch, "updates")):
            if "content" in update and (message := self.messages.get(text_at(update, "id"))):
                message |= _without_output(message | {"content": update["content"]})
        self._remove(texts_at(patch, "removeIds"))
        order = [key for key in texts_at(patch, "orderIds") if key in self.messages]
        for key in order:
            self.messages[key] = self.messages.pop(key)


def _without_output(message: JsonObject) -> JsonObject:
    """The message without model and tool output, which is most of a chat and is not needed."""
    kept = {key: message.get(key) for key in ("id", "type", "timestamp", "displayContent")}
    parts = (object_at(message, "content"), *objects_at(message, "content"))
    kept["isResult"] = any("functionResponse" in part for part in parts)
    kept["content"] = text_of(message.get("content")) if kept["type"] in ("user", "info") else ""
    kept["toolCalls"] = [
        {key: call.get(key) for key in ("id", "name", "status")}
        | {"args": call.get("args") if _is_about_a_skill(call) else None}
        for call in objects_at(message, "toolCalls")
    ]
    return kept


def _is_about_a_skill(call: JsonObject) -> bool:
    return effect_of("gemini", text_at(call, "name"), call.get("args")) is not None


def _shown(message: JsonObject) -> str:
    return text_of(message.get("displayContent")) or text_at(message, "content")


def _give_calls_to_commands(messages: Iterable[JsonObject]) -> None:
    """Credits a skill call made by a /name command to that command.

    For /name, the CLI calls the skill tool itself, and saves the call with the previous reply.
    """
    earlier: JsonObject = {}  # the message that holds the last call
    for message in messages:
        if message["toolCalls"]:
            earlier = message
        elif earlier and message["type"] == "user" and not message["isResult"]:
            call, bare = earlier["toolCalls"][-1], _NAMED.fullmatch(message["content"])
            name = bare[1] if bare else leading_name(_shown(message))
            # Older releases give the model's calls such ids too, so the id alone proves nothing.
            if _CLIENT_CALL.fullmatch(text_at(call, "id")) and call["args"] == {"name": name}:
                earlier["toolCalls"].pop()
                message["named"] = name
            earlier = {}


def _user(session: Session, message: JsonObject) -> None:
    sent, shown = message["content"], _shown(message)
    text = typed_part(shown)
    if message["isResult"]:
        session.skip(TOOL_RESULT)
    elif shown.startswith("<state_snapshot>"):
        session.unload_skills()
        session.skip(SUMMARY)
    elif text.startswith(_INJECTED_PREFIXES) or (shown and not text):
        session.skip(INJECTED)
    elif text.startswith(_COMMANDS):
        session.skip_program_task(COMMAND)
    else:
        turn = session.ask(text, text_at(message, "id"))
        if named := _NAMED.fullmatch(sent):
            turn.named = [named[1]]
        elif "named" in message:
            turn.named = [message["named"]]
        elif text.startswith("?") or (text.startswith("/") and leading_name(text)):
            turn.reason = turn.reason or COMMAND


def _reply(session: Session, message: JsonObject) -> None:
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


GEMINI = EventAdapter("gemini", _recognises, _read, join_conversations)
