"""Transcripts that trigmine does not read. They look like another agent's, or like a table."""

import re

from miner.agents import AGENTS
from miner.errors import UnreadableError
from miner.logs.content import Content
from miner.logs.json_lines import object_at

# A list of messages as a model's API takes them: no field of theirs could be the route.
_MESSAGES = re.compile(rb'\s*\[?\s*\{\s*"role"\s*:\s*"\w+"\s*,\s*"content"\s*:\s*\[\s*\{\s*"type"')
_CLINE_MARKS = re.compile(
    rb'<environment_details>|"text"\s*:\s*"<task>|"say"\s*:\s*"api_req_started"'
)
_CLINE_FILES = ("api_conversation_history.json", "ui_messages.json", ".messages.json")


def refuse_unread_transcript(content: Content) -> None:
    if what := _kind_of(content):
        raise UnreadableError(
            f"{what}, which trigmine does not read. It reads those of {', '.join(AGENTS)}. "
            "Leave this file out of --logs"
        )


def _kind_of(content: Content) -> str | None:
    rows, name = content.first_objects, content.original.name
    if any("parentUuid" in row and "parts" in object_at(row, "message") for row in rows):
        return "a transcript of Qwen Code"
    is_messages = _MESSAGES.match(content.head)
    if (content.is_json and name.endswith(_CLINE_FILES)) or (
        is_messages and _CLINE_MARKS.search(content.head)
    ):
        return "a transcript of Cline or one of its forks"
    if re.match(rb"user:\s*(?:<\w+>.*?)?<user_query>", content.head, re.DOTALL):
        return "a transcript in Cursor's older text format"
    starts = (row for row in rows if row.get("type") == "session_start" and "id" in row)
    if any(row.keys() & {"title", "cwd"} for row in starts):
        return "a transcript of Factory Droid"
    is_bare = all(row.keys() <= {"role", "content"} for row in rows)
    if is_messages and is_bare and b'"tool_use"' in content.head:
        return "a transcript of an unknown agent"
    return None
