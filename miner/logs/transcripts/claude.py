"""Claude Code's transcripts: a row for each message, content block and event."""

import re

from miner.logs.adapter import OTHER_KIND, EventAdapter, Reading
from miner.logs.content import Content
from miner.logs.conversation import COMMAND, Turn
from miner.logs.json_lines import (
    JsonObject,
    object_at,
    objects_at,
    text_at,
    text_of,
    texts_at,
)
from miner.logs.listing import claude_entries
from miner.logs.transcripts.conversations import join_conversations
from miner.logs.transcripts.lines import LineReader, read_lines
from miner.logs.transcripts.session import (
    INJECTED,
    REPLAYED,
    SUMMARY,
    TOOL_RESULT,
    Session,
    leading_name,
)
from miner.logs.typed import typed_part, without_additions
from miner.query import ReadOptions

_BOOKKEEPING = (
    *("queue-operation", "file-history-snapshot", "last-prompt", "api-request-route"),
    *("permission-mode", "custom-title", "ai-title"),
)
# Messages from these senders continue the last request. Any other sender, except a person or the
# SDK, starts a new task.
_CONTINUING_SENDERS = ("task-notification", "auto-continuation", "host-synthetic")
_APPS = ("claude-desktop", "claude-vscode", "local-agent", "remote")
# Prefixes of program-written tasks, which older releases do not flag as such.
_TASK_PREFIXES = ("Implement the following plan:\n", "<scheduled-task", "<teammate-message")
_NOTICE = re.compile(
    r"<local-command-|<task-notification>|<bash-std|Caveat: The messages below were generated"
    r"|[A-Z][\w:]+ hook (?:feedback|blocking error|error|success|stopped continuation):"
    r"|A session-scoped \w+ hook is now active|Unknown (?:skill|slash command): "
)
_STOPPED_BY_HOOK = re.compile(r"(?:[A-Z]\w+ o|O)peration (?:stopped|blocked) by hook\b")
_FORKED_SKILL = re.compile(r'<forked-skill-launch>.*?"skillName": ?"([^"]+)"')
_SKILL_BODY = "Base directory for this skill:"
_COMMAND_TAG = re.compile(r"\s*<(command-[a-z]+|skill-format)>(.*?)</\1>", re.DOTALL)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_RESULT_START = re.compile(
    rb'\{"parentUuid":"[\w-]+","isSidechain":false,(?:"\w++":"[^"]*+",)*+'
    rb'"message":\{"role":"user","content":\[\{(?:"tool_use_id":"[\w-]+",)?"type":"tool_result"'
)


def _recognises(content: Content) -> bool:
    path = content.original
    # Claude Code keeps notes on a session and its subagents beside their transcripts.
    is_note = (
        (path.name.endswith(".meta.json") and b'"agentType"' in content.head)
        or (path.parent.name == "subagents" and path.match("agent-*.*.json"))
        or path.name == "custom-title.json"
    )
    return is_note or any(map(_is_row, content.first_objects))


def _is_row(row: JsonObject) -> bool:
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
    return read_lines(content, _ClaudeReader(Session("claude", options)))


def _is_plain_result(line: bytes) -> bool:
    """Whether the line is a complete tool result in the standard layout.

    Tool results are most of a transcript's bytes, so such lines are skipped without parsing.
    """
    return (
        _RESULT_START.match(line) is not None
        and line.endswith(b'"}\n')
        # A write that was cut short leaves the next row on the same line.
        and line.find(b'"parentUuid":', 2) < 0
    )


class _ClaudeReader(LineReader):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        # Ids of skill-related calls whose results, which may be failures, are still to come.
        self.pending_calls: set[str] = set()
        self._seen: set[str] = set()
        self._siblings: dict[tuple[str, str, str], Turn] = {}
        self._loaded_after: dict[str | None, list[str]] = {}  # by the parent of each prompt
        self._command = ""  # a slash command that a skill's body may still follow
        # The last prompt's parent, until it gets a reply.
        self._unanswered_parent: str | None = None
        self._is_working = False  # the last prompt has no final reply yet
        self._typed_prompt_id = ""  # of the last prompt, if its row says that it was typed

    def take_line(self, number: int, line: bytes) -> None:
        if not self.pending_calls and _is_plain_result(line):
            self.session.skip(TOOL_RESULT)
        else:
            super().take_line(number, line)

    def take(self, row: JsonObject) -> None:
        kind, uuid = row.get("type"), text_at(row, "uuid")
        self.session.time = row.get("timestamp")
        if row.get("isSidechain") and self.session.parent is None:
            subagent = self.subagent(text_at(row, "agentId"), text_at(row, "sessionId"))
            subagent.session.set_working_folder(text_at(row, "cwd"))
            subagent.take(row)
        elif kind not in ("user", "assistant", "attachment"):
            self._event(row)
            self.session.skip(SUMMARY if kind == "summary" else OTHER_KIND)
        elif uuid and uuid in self._seen:
            self.session.skip(REPLAYED)
        else:
            self._seen.add(uuid)
            if self.session.parent is None:
                self.session.id = text_at(row, "sessionId") or self.session.id
            if kind == "assistant":
                self._reply(row)
            elif kind == "user":
                self._user(row)
            else:
                self._attachment(row)

    def _event(self, row: JsonObject) -> None:
        session = self.session
        if row.get("subtype") == "compact_boundary":
            session.unload_skills()
        elif row.get("subtype") == "local_command":
            forked = _FORKED_SKILL.search(text_at(row, "content"))
            if forked and session.turn.text.startswith("/"):
                session.turn.named = [forked[1]]
                session.keep_unloaded(forked[1])

    def _reply(self, row: JsonObject) -> None:
        self._command, self._unanswered_parent, self._is_working = "", None, False
        used = False
        for block in objects_at(object_at(row, "message"), "content"):
            if block.get("type") == "tool_use":
                self._is_working = True
                tool, call = text_at(block, "name"), text_at(block, "id")
                if self.session.activations.call(tool, block.get("input"), call):
                    self.pending_calls.add(call)
                    used = True
        if row.get("isApiErrorMessage"):
            self.session.mark_failed()
        self.session.count(used=used)

    def _attachment(self, row: JsonObject) -> None:
        attachment = object_at(row, "attachment")
        kind = attachment.get("type")
        if kind == "skill_listing" and isinstance(attachment.get("content"), str):
            self.session.list_skills(
                claude_entries(attachment["content"], texts_at(attachment, "names")),
                is_update=attachment.get("isInitial") is False,
                for_turn=self._is_working,
            )
        elif kind == "invoked_skills":
            skills = objects_at(attachment, "skills")
            self.session.restore_skills(filter(None, (text_at(one, "name") for one in skills)))
        if kind != "queued_command":
            self.session.skip(OTHER_KIND)
        elif attachment.get("commandMode", "prompt") != "prompt":
            self.session.skip(INJECTED)
        else:
            self._message(row | attachment, text_of(attachment.get("prompt")))

    def _user(self, row: JsonObject) -> None:
        message = object_at(row, "message")
        is_result = "toolUseResult" in row
        for block in objects_at(message, "content"):
            is_result |= block.get("type") == "tool_result"
            call = text_at(block, "tool_use_id")
            self.pending_calls.discard(call)
            if block.get("is_error"):
                self.session.activations.fail(call)
        if is_result:
            self.session.skip(TOOL_RESULT)
        elif "content" in message:
            self._message(row, text_of(message["content"]))
        else:
            self.session.skip(OTHER_KIND)

    def _message(self, row: JsonObject, whole: str) -> None:
        session, plain = self.session, without_additions(whole)
        command = _as_command(plain)
        is_typed = row.get("promptSource") == "typed"
        text = command or (plain if is_typed else typed_part(plain))
        sender = _sender_of(row)
        if (
            row.get("isCompactSummary")
            or row.get("isVisibleInTranscriptOnly")
            or plain.startswith("This session is being continued")
        ):
            session.unload_skills()
            session.skip(SUMMARY)
        elif plain.startswith("[Request interrupted"):
            session.interrupt()
            session.count(used=True)
        elif row.get("promptStopEndsTurn") or (not is_typed and _STOPPED_BY_HOOK.match(plain)):
            session.mark_failed()
            session.skip(INJECTED)
        elif plain.startswith("<bash-input>"):
            session.skip_program_task(COMMAND)
        elif _is_program_task(row, plain):
            self._command = ""
            session.skip_program_task()
        elif (
            row.get("sourceToolUseID")
            or sender in _CONTINUING_SENDERS
            or row.get("hookText")
            or (not is_typed and _NOTICE.match(plain))
            or (whole and not text and not (self._command and row.get("isMeta")))
        ):
            if plain.startswith("<local-command-std"):
                self._command = ""
            session.skip(INJECTED)
        elif self._command and (row.get("isMeta") or text.startswith(_SKILL_BODY)):
            session.turn.named, self._command = [self._command], ""
            session.count(used=True)
        elif (
            row.get("isMeta")
            or row.get("promptSource") == "system"
            or row.get("rowSource") in ("harness", "hook")
            or (not command and self._shares_typed_prompt_id(row))
        ):
            session.skip(INJECTED)
        else:
            self._prompt(row, text, is_command=bool(command))

    def _shares_typed_prompt_id(self, row: JsonObject) -> bool:
        """Whether a row with no sender came with the last typed prompt, so a program added it."""
        is_same = text_at(row, "promptId") == self._typed_prompt_id != ""
        return is_same and not (row.get("promptSource") or _sender_of(row) or "attachment" in row)

    def _prompt(self, row: JsonObject, text: str, *, is_command: bool) -> None:
        session, time, uuid = self.session, text_at(row, "timestamp"), text_at(row, "uuid")
        # Compaction can write a prompt again under a new uuid.
        sibling = (text_at(row, "parentUuid"), time, text)
        if time and sibling in self._siblings:
            session.reopen(self._siblings[sibling])
            session.skip(REPLAYED)
            return
        # An edited prompt has the same parent as the original.
        parent = text_at(row, "parentUuid") if "parentUuid" in row else None
        if parent is not None and parent == self._unanswered_parent:
            session.mark_rewound()
        if parent is not None and parent in self._loaded_after:
            session.unload_skills(keep=self._loaded_after[parent])
        session.set_working_folder(text_at(row, "cwd"))
        session.is_headless = _is_headless(row)
        uuid = text_at(object_at(row, "forkedFrom"), "messageUuid") or uuid
        turn = session.ask(text, uuid, mid_turn="attachment" in row and self._is_working)
        self._is_working = True
        self._typed_prompt_id = text_at(row, "promptId") * (row.get("promptSource") == "typed")
        self._loaded_after[parent] = turn.loaded
        if _UUID.fullmatch(uuid):
            turn.id = uuid  # as in Claude Code's telemetry, so that a turn in both counts once
        self._siblings[sibling], self._unanswered_parent = turn, parent
        self.pending_calls.clear()
        self._command = leading_name(text) if is_command else ""
        # A skill that runs in a subagent is saved as it was typed, with no markup.
        is_listed = session.listing and leading_name(text) in session.listing.entries
        if is_command or (is_listed and text.startswith("/") and "promptSource" not in row):
            turn.reason = turn.reason or COMMAND


def _sender_of(row: JsonObject) -> str:
    """Who sent the message. Empty in older releases of Claude Code, which do not record it."""
    sender = text_at(object_at(row, "origin"), "kind") or text_at(row, "turnOrigin")
    return sender.replace("_", "-")


def _is_program_task(row: JsonObject, text: str) -> bool:
    return (
        _sender_of(row) not in ("", "human", "sdk", *_CONTINUING_SENDERS)
        or any(row.get(key) for key in ("planContent", "scheduledTaskId"))
        or row.get("promptSource") == "suggestion_accepted"  # the model's words
        or (row.get("promptSource") != "typed" and text.startswith(_TASK_PREFIXES))
    )


def _is_headless(row: JsonObject) -> bool:
    """The desktop, editor and mobile apps send a person's prompts through the SDK too."""
    if sender := _sender_of(row):
        return sender == "sdk"
    entrypoint = text_at(row, "entrypoint")
    is_app = entrypoint.startswith(_APPS)
    return entrypoint.startswith("sdk") or (row.get("promptSource") == "sdk" and not is_app)


def _as_command(text: str) -> str:
    """The command as it was typed; empty unless the text is nothing but command markup."""
    tags, end = {}, 0
    while match := _COMMAND_TAG.match(text, end):
        tags[match[1]], end = match[2].strip(), match.end()
    if end < len(text) or "command-name" not in tags:
        return ""
    return f"/{tags['command-name'].removeprefix('/')} {tags.get('command-args', '')}".strip()


CLAUDE = EventAdapter("claude", _recognises, _read, join_conversations)
