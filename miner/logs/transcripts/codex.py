"""Codex's rollout files, in which a skill is activated by reading it in the shell."""

import re

from miner.logs.adapter import OTHER_KIND, EventAdapter, Reading
from miner.logs.content import Content
from miner.logs.conversation import COMMAND
from miner.logs.json_lines import JsonObject, object_at, objects_at, text_at, text_of
from miner.logs.listing import codex_entries
from miner.logs.transcripts.activation import effect_of, skill_of_file
from miner.logs.transcripts.conversations import join_conversations
from miner.logs.transcripts.lines import LineReader, read_lines
from miner.logs.transcripts.session import (
    IMPORTED,
    INJECTED,
    REPLAYED,
    SUMMARY,
    TOOL_RESULT,
    Session,
)
from miner.logs.typed import typed_part
from miner.query import ReadOptions

_KINDS = ("session_meta", "response_item", "event_msg", "turn_context")
# Prefixes of the text that Codex adds to the model's input, which older releases do not flag.
_INJECTED_PREFIXES = (
    *("<environment_context>", "# AGENTS.md", "<user_instructions>", "<turn_aborted>"),
    *("<user_shell_command>", "<subagent_notification>", "Another language model started"),
)
# Codex's UIs send these for a command, a button or a schedule, but record them as user messages.
_INIT = "Generate a file named AGENTS.md that serves as"
_TASKS = re.compile(
    r"Implement the plan\.\Z|PLEASE IMPLEMENT THIS PLAN:|A previous agent produced the plan below"
    r"|#+ Code review guidelines:|Automation: .*\nAutomation ID: "
)
_TASK_BOUNDARIES = ("task_started", "task_complete", "turn_aborted")
_UNLOAD_EVENTS = ("context_compacted", "thread_rolled_back")
_IMPORTED_TURN = "external-import-"
_NAMED = re.compile(r"<skill>\s*<name>([^<]+)</name>")
_LISTING_HEADING = re.compile(r"^#+ (Available|Added or updated) skills", re.MULTILINE)
_REMOVED = re.compile(r"^#+ Removed skills.*?(?=^#|\Z)", re.MULTILINE | re.DOTALL)


def _recognises(content: Content) -> bool:
    return any(
        (row.get("type") in _KINDS and isinstance(row.get("payload"), dict))
        or row == {"record_type": "state"}
        for row in content.first_objects
    )


def _read(content: Content, options: ReadOptions) -> Reading:
    return read_lines(content, _CodexReader(Session("codex", options)))


class _CodexReader(LineReader):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self._has_meta = False
        self._turn_id = ""
        # The kind of row that began the turn, until the prompt's duplicate row is seen.
        self._prompt_kind = ""
        self._last_call = ""
        # The time and text of a prompt seen in the model's input, until the prompt's event arrives.
        self._pending_prompt: tuple[str, str] | None = None
        self._has_event = False  # whether this task's prompt came as an event
        self._is_answered = True
        self._prompts_in_task: int | None = None  # None between tasks
        self._is_reviewer = False  # a subagent that reviews changes or approvals
        self._is_scheduled = False  # a person may continue a thread that a schedule began

    def finish(self) -> Reading:
        self._flush_pending_prompt()
        return self.session.finish()

    def on_broken_prompt(self) -> None:
        self._flush_pending_prompt()
        if self._prompt_kind != "message":  # else the broken line was this prompt's event
            self.session.end_turn()

    def take(self, row: JsonObject) -> None:
        kind, payload = row.get("type"), object_at(row, "payload")
        self.session.time = row.get("timestamp")
        if kind == "session_meta" and not self._has_meta:  # a fork may repeat its parent's later
            self._meta(payload)
        if payload.get("type") in _TASK_BOUNDARIES:
            self._flush_pending_prompt()
            self._prompt_kind, self._has_event = "", False
            self._prompts_in_task = 0 if payload["type"] == "task_started" else None
        if kind == "turn_context":  # a resumed thread may be in another folder
            self.session.set_working_folder(text_at(payload, "cwd"))
        if kind == "compacted" or payload.get("type") in _UNLOAD_EVENTS:
            self._flush_pending_prompt()
            self.session.unload_skills()
        self._turn_id = text_at(payload, "turn_id") or self._turn_id
        if self._is_reviewer:
            self.session.skip(OTHER_KIND)
        elif self._turn_id.startswith(_IMPORTED_TURN):
            self.session.skip_program_task(IMPORTED)
        elif kind == "event_msg":
            self._event(row, payload)
        elif kind == "response_item":
            self._item(row, payload)
        elif "payload" not in row:
            self._item(row, row)  # the earliest files hold bare items
        else:
            self.session.skip(SUMMARY if kind == "compacted" else OTHER_KIND)

    def _meta(self, meta: JsonObject) -> None:
        session, source = self.session, object_at(meta, "source")
        self._has_meta = bool(meta)
        self._is_scheduled = meta.get("thread_source") == "automation"
        session.id, session.forked_from = (
            text_at(meta, "id"),
            text_at(meta, "forked_from_id") or None,
        )
        session.is_headless = meta.get("source") in ("exec", "mcp")
        session.set_working_folder(text_at(meta, "cwd"))
        if "subagent" in source or meta.get("thread_source") in ("subagent", "guardian_review"):
            spawn = object_at(object_at(source, "subagent"), "thread_spawn")
            session.parent = text_at(spawn, "parent_thread_id") or text_at(meta, "parent_thread_id")
            is_spawned = spawn or (not source and meta.get("thread_source") == "subagent")
            self._is_reviewer = not is_spawned

    def _event(self, row: JsonObject, event: JsonObject) -> None:
        kind = event.get("type")
        item = object_at(event, "item") if kind == "item_completed" else {}
        if kind == "user_message":
            self._prompt_event(row, text_at(event, "message"), kind)
        elif item.get("type") == "UserMessage":
            self._prompt_event(row, text_of(item.get("content")), "UserMessage")
        elif item.get("type") == "CommandExecution":
            self._command(item)
        elif kind == "turn_aborted":
            self.session.interrupt()
            self.session.count(used=True)
        else:
            if kind == "thread_rolled_back" and not self._is_answered:
                self.session.mark_rewound()
            self.session.skip(OTHER_KIND)

    def _prompt_event(self, row: JsonObject, text: str, kind: str) -> None:
        if self._pending_prompt:
            self.session.skip(REPLAYED)
        self._pending_prompt, self._has_event = None, True
        self._prompt(row, text, kind)

    def _command(self, item: JsonObject) -> None:
        self._flush_pending_prompt()
        if item.get("source") == "user_shell":
            self.session.skip(COMMAND)
            return
        effect = effect_of("codex", "CommandExecution", item)
        # In a chain of commands, the one that failed may not be the one that read the skill.
        if effect and item.get("exit_code") and len(objects_at(item, "parsed_cmd")) <= 1:
            self.session.activations.fail(self._last_call)
        elif effect:
            self.session.activations.add(effect)
            self._last_call = ""
        self.session.count(used=effect is not None)

    def _item(self, row: JsonObject, item: JsonObject) -> None:
        kind = text_at(item, "type")
        if kind == "message" and item.get("role") != "assistant":
            self._message(row, item)
            return
        self._flush_pending_prompt()
        self._is_answered |= kind == "message" or kind.endswith("_call")
        if kind in ("function_call", "custom_tool_call", "local_shell_call"):
            tool, call = text_at(item, "name") or "local_shell", text_at(item, "call_id")
            arguments = item.get("arguments") or item.get("input") or item.get("action")
            used = self.session.activations.call(tool, arguments, call)
            self._last_call = call
            self.session.count(used=used)
        else:
            self.session.skip(TOOL_RESULT if kind.endswith("_output") else OTHER_KIND)

    def _message(self, row: JsonObject, item: JsonObject) -> None:
        text = text_of(item.get("content"))
        if item.get("role") == "user" and (named := _NAMED.match(text)):
            self._flush_pending_prompt()
            self.session.turn.named.append(named[1].strip())
            self.session.count(used=True)
        elif (
            item.get("role") != "user"
            or text.startswith(_INJECTED_PREFIXES)
            or not _is_from_user(item)
        ):
            self._listing(text)
            self.session.skip(INJECTED)
        elif item is row:
            self._prompt(row, text, "message")
        elif self._has_event:
            self.session.skip(REPLAYED if _typed(text) == self.session.turn.text else INJECTED)
        else:
            if self._pending_prompt:  # with no reply between them, only the last is the prompt
                self.session.skip(INJECTED)
            self._pending_prompt = (text_at(row, "timestamp"), text)

    def _listing(self, text: str) -> None:
        entries = list(codex_entries(_REMOVED.sub("", text)))
        for entry, path in entries:
            self.session.names[skill_of_file(path) or entry.name] = entry.name
        if heading := _LISTING_HEADING.search(text):
            self.session.list_skills(
                (entry for entry, _ in entries),
                is_update=heading[1] != "Available",
                for_turn=not self._is_answered,
            )

    def _flush_pending_prompt(self) -> None:
        """Uses the prompt from the model's input if no event followed it, as in some apps."""
        if self._pending_prompt:
            (time, text), self._pending_prompt = self._pending_prompt, None
            self._prompt({"timestamp": time}, text, "message")

    def _prompt(self, row: JsonObject, whole: str, kind: str) -> None:
        session, text = self.session, _typed(whole)
        if whole.startswith(_INJECTED_PREFIXES):
            session.skip(INJECTED)
        elif self._prompt_kind not in ("", kind) and text == session.turn.text:
            self._prompt_kind = ""
            session.skip(REPLAYED)
        elif self._is_scheduled or _TASKS.match(whole) or _TASKS.match(text):
            self._is_scheduled = False
            session.skip_program_task()
        elif text.startswith(_INIT):
            session.skip_program_task(COMMAND)
        elif not text and _without_images(whole):
            session.skip_program_task()
        else:
            self._prompt_kind, self._is_answered = kind, False
            session.time = time = text_at(row, "timestamp")
            session.ask(text, self._turn_id or time, mid_turn=bool(self._prompts_in_task))
            if self._prompts_in_task is not None:
                self._prompts_in_task += 1


def _without_images(text: str) -> str:
    return re.sub(r"^</?image\b[^<>]*>$", "", text, flags=re.MULTILINE).strip()


def _typed(text: str) -> str:
    return typed_part(_without_images(text))


def _is_from_user(item: JsonObject) -> bool:
    """Whether a person wrote any part of the message. True if its parts have no provenance."""
    metadata = object_at(item, "internal_chat_message_metadata_passthrough")
    parts = objects_at(metadata, "content_item_metadata")
    return not parts or any(object_at(part, "provenance").get("type") == "user" for part in parts)


CODEX = EventAdapter("codex", _recognises, _read, join_conversations)
