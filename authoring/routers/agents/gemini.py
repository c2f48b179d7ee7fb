"""Gemini CLI."""

import json
import re
from pathlib import Path

from authoring.routers.agents.driver import Driver, ListedSkill, Stream
from authoring.routers.agents.screens import RULE_LINE, ScreenLayout
from miner.logs.json_lines import JsonObject, object_at, text_at

# Headless runs deny `activate_skill` unless told otherwise. Everything else is denied by rule,
# because the model may leave plan mode by itself, which approves every tool that is not denied.
_DENY_ALL = """\
[[rule]]
toolName = "*"
decision = "deny"
priority = 998
"""
_ALLOW_READING = """
[[rule]]
toolName = ["activate_skill", "read_file", "list_directory", "glob", "grep_search"]
decision = "allow"
priority = 999
"""
_SETTINGS = {
    "hooksConfig": {"enabled": False},
    "mcp": {"allowed": ["none"]},  # `skills list` starts the servers, and has no flag to stop that
    "general": {"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
}
_LISTED = re.compile(r"^(\S.*?) \[Enabled\].*?^ +Location: +([^\r\n]+)", re.DOTALL | re.MULTILINE)


class Gemini(Driver):
    screen = ScreenLayout(
        input_box=rf"^{RULE_LINE}\n .*\n(?:[▄▀]*\n)* > .*\n"
        r"(?:(?:   .*|[▄▀]*)\n)* workspace.*\n.*\Z",
        echo=r"^ > ",
        message=r"✦ ",
        note=r" {40,}\S",
        busy=r"^ ?\S.*\(esc to cancel",
        failure=r"^✕ ",
    )
    mention = re.compile(r"(?<=@)(?=\S)")

    def headless(self, session_id: str) -> list[str]:
        resume = [f"--resume={session_id}"] if session_id else []
        return ["--output-format=stream-json", *resume, *self.interactive()]

    def interactive(self) -> list[str]:
        return [
            *("--extensions=none", "--allowed-mcp-server-names=none", "--approval-mode=default"),
            f"--policy={self._policy_file}",
            *self.model_option(),
        ]

    def listing(self) -> list[str]:
        return ["skills", "list"]

    def environment(self) -> dict[str, str]:
        return {"GEMINI_CLI_TRUST_WORKSPACE": "true"}  # an untrusted folder's skills are not loaded

    def files(self) -> dict[Path, str]:
        return {
            self._policy_file: _DENY_ALL + (_ALLOW_READING if self.has_tools else ""),
            self.folder / ".gemini" / "settings.json": json.dumps(_SETTINGS),
        }

    @property
    def _policy_file(self) -> Path:
        return self.private / "policy.toml"  # a policy inside the workspace is ignored

    def read_listing(self, output: str) -> list[ListedSkill]:
        entries = re.split(r"\n(?=\S.* \[(?:En|Dis)abled\])", output)
        found = filter(None, map(_LISTED.match, entries))
        return [ListedSkill(entry[1], entry[2]) for entry in found]

    @staticmethod
    def read_row(stream: Stream, row: JsonObject) -> None:
        call_id, reason = text_at(row, "tool_id"), text_at(object_at(row, "error"), "message")
        match row.get("type"):
            case "init":
                stream.session_id = text_at(row, "session_id")
            case "message" if row.get("role") == "assistant":
                begun = stream.messages.pop() if stream.messages and row.get("delta") else ""
                stream.messages.append(begun + text_at(row, "content"))
            case "tool_use":
                stream.messages.append("")  # what follows a tool is a new message
                stream.call(text_at(row, "tool_name"), row.get("parameters"), call_id)
            case "tool_result" if row.get("status") != "success":
                stream.fail(call_id, reason)
            case "result":
                stream.finished = True
                if row.get("status") != "success":
                    stream.failure = reason or "the turn failed"
