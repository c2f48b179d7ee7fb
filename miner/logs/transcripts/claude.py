"""Claude Code's transcripts: a row for each message, content block and event."""

import re

from miner.logs.adapter import OTHER_KIND, EventAdapter, Reading
from miner.logs.content import Content
from miner.logs.conversation import COMMAND, Turn
from miner.logs.json_lines import numbered_lines, parse_object
from miner.logs.transcripts.fields import Row, object_at, objects_at, text_at, text_of
from miner.logs.transcripts.session import (
    INJECTED,
    REPLAYED,
    SUBAGENT,
    SUMMARY,
    TOOL_RESULT,
    Session,
    leading_name,
)
from miner.query import ReadOptions

_BOOKKEEPING = (
    *("queue-operation", "file-history-snapshot", "last-prompt", "api-request-route"),
    *("permission-mode", "custom-title", "ai-title"),
)
_NOT_TYPED = (
    *("<local-command-", "<bash-input>", "<bash-stdout>", "<bash-stderr>", "<task-notification>"),
    *("<user-prompt-submit-hook>", "<teammate-message", "Stop hook feedback:"),
    "Caveat: The messages below were generated",
)
_SKILL_BODY = "Base directory for this skill:"
_OTHER_SENDERS = ("peer", "channel", "coordinator")
_ADDED_TAGS = ("system-reminder", "ide_opened_file", "ide_selection")
_COMMAND_TAG = re.compile(r"\s*<(command-[a-z]+|skill-format)>(.*?)</\1>", re.DOTALL)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_RESULT_START = re.compile(
    rb'\{"parentUuid":"[\w-]+","isSidechain":false,(?:"\w+":"[^"]*",)*'
    rb'"message":\{"role":"user","content":\[\{(?:"tool_use_id":"[\w-]+",)?"type":"tool_result"'
)


def _recognises(content: Content) -> bool:
    return any(map(_is_row, content.first_objects)) or (
        content.original.name.endswith(".meta.json") and b'"agentType"' in content.head
    )


def _is_row(row: Row) -> bool:
    kind = row.get("type")
    if kind in ("user", "assistant") and isinstance(row.get("message"), dict):
        # A headless stream has such rows too, with `session_id` and without the prompt.
        return "session_id" not in row or "sessionId" in row
    return (
        kind in _BOOKKEEPING
        or (kind == "summary" and "leafUuid" in row)
        or {"type", "parentUuid", "sessionId"} <= row.keys()
    )


def _read(content: Content, options: ReadOptions) -> Reading:
    reader = _Reader(Session("claude", options))
    reading = reader.session.reading
    for number, line in numbered_lines(content.path):
        if not reader.awaited and _is_plain_result(line):
            reading.left_out[TOOL_RESULT] += 1
        elif (row := parse_object(line)) is not None:
            reader.take(row)
        elif reader.session.broken(number, line):
            reader.session.end_turn()
    return reader.session.finish()


def _is_plain_result(line: bytes) -> bool:
    """Tool results are most of the bytes, so one that is whole and as usual is not parsed."""
    return (
        _RESULT_START.match(line) is not None
        and line.endswith(b'"}\n')
        # A write that was cut short leaves the next row on the same line.
        and line.rfind(b'"parentUuid":') == 1
    )


class _Reader:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.awaited: set[str] = set()  # calls about a skill, whose result may say that they failed
        self._seen: set[str] = set()
        self._siblings: dict[tuple[str, str, str], Turn] = {}
        self._command = ""  # a slash command that a skill's body may still follow

    def take(self, row: Row) -> None:
        kind, uuid = row.get("type"), text_at(row, "uuid")
        if row.get("isSidechain"):
            self.session.skip(SUBAGENT)
        elif kind not in ("user", "assistant", "attachment"):
            self.session.skip(SUMMARY if kind == "summary" else OTHER_KIND)
        elif uuid and uuid in self._seen:
            self.session.skip(REPLAYED)
        else:
            self._seen.add(uuid)
            if kind == "assistant":
                self._reply(row)
            elif kind == "user":
                self._user(row)
            else:
                self._attachment(row)

    def _reply(self, row: Row) -> None:
        self._command = ""
        used = False
        for block in objects_at(object_at(row, "message"), "content"):
            if block.get("type") == "tool_use":
                tool, call = text_at(block, "name"), text_at(block, "id")
                if self.session.activations.call(tool, block.get("input"), call):
                    self.awaited.add(call)
                    used = True
        if row.get("isApiErrorMessage"):
            self.session.break_off()
        self.session.count(used=used)

    def _attachment(self, row: Row) -> None:
        attachment = object_at(row, "attachment")
        if attachment.get("type") != "queued_command":
            self.session.skip(OTHER_KIND)
        elif attachment.get("commandMode", "prompt") != "prompt":
            self.session.skip(INJECTED)
        else:
            self._message(row | attachment, text_of(attachment.get("prompt")))

    def _user(self, row: Row) -> None:
        message = object_at(row, "message")
        is_result = "toolUseResult" in row
        for block in objects_at(message, "content"):
            is_result |= block.get("type") == "tool_result"
            call = text_at(block, "tool_use_id")
            self.awaited.discard(call)
            if block.get("is_error"):
                self.session.activations.fail(call)
        if is_result:
            self.session.skip(TOOL_RESULT)
        elif "content" in message:
            self._message(row, text_of(message["content"]))
        else:
            self.session.skip(OTHER_KIND)

    def _message(self, row: Row, whole: str) -> None:
        session, text = self.session, _without_additions(whole)
        origin = text_at(object_at(row, "origin"), "kind") or "human"
        if origin in _OTHER_SENDERS:
            session.end_turn()
        if (
            row.get("isCompactSummary")
            or row.get("isVisibleInTranscriptOnly")
            or text.startswith("This session is being continued")
        ):
            session.skip(SUMMARY)
        elif text.startswith("[Request interrupted"):
            session.interrupt()
            session.count(used=True)
        elif (
            row.get("sourceToolUseID")
            or origin != "human"
            or text.startswith(_NOT_TYPED)
            or (whole and not text)
        ):
            if text.startswith("<local-command-std"):
                self._command = ""
            session.skip(INJECTED)
        elif self._command and (row.get("isMeta") or text.startswith(_SKILL_BODY)):
            session.turn.named, self._command = [self._command], ""
            session.count(used=True)
        elif row.get("isMeta") or row.get("promptSource") == "system":
            session.skip(INJECTED)
        else:
            self._prompt(row, text)

    def _prompt(self, row: Row, text: str) -> None:
        time = text_at(row, "timestamp")
        # Compaction can write a prompt again under a new uuid.
        sibling = (text_at(row, "parentUuid"), time, text)
        if time and sibling in self._siblings:
            self.session.reopen(self._siblings[sibling])
            self.session.skip(REPLAYED)
            return
        command = _as_command(text)
        headless = text_at(row, "entrypoint").startswith("sdk") or "sdk" in (
            row.get("promptSource"),
            row.get("turnOrigin"),
        )
        self.session.ran_in(text_at(row, "cwd"))
        uuid = text_at(row, "uuid")
        turn = self.session.ask(command or text, uuid, time, headless=headless)
        if _UUID.fullmatch(uuid):
            turn.id = uuid  # as in Claude Code's telemetry, so that a turn in both counts once
        self._siblings[sibling] = turn
        self.awaited.clear()
        self._command = leading_name(command)
        if command:
            turn.reason = turn.reason or COMMAND


def _without_additions(text: str) -> str:
    for tag in _ADDED_TAGS:
        first, *pieces = text.split(f"<{tag}>")
        for piece in pieces:
            _, closed, rest = piece.partition(f"</{tag}>")
            first += rest if closed else f"<{tag}>{piece}"
        text = first
    return text.strip()


def _as_command(text: str) -> str:
    """The command as it was typed; empty unless the text is nothing but command markup."""
    tags, end = {}, 0
    while match := _COMMAND_TAG.match(text, end):
        tags[match[1]], end = match[2].strip(), match.end()
    if end < len(text) or "command-name" not in tags:
        return ""
    return f"/{tags['command-name'].removeprefix('/')} {tags.get('command-args', '')}".strip()


CLAUDE = EventAdapter("claude", _recognises, _read)
