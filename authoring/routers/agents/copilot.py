"""GitHub Copilot CLI."""

import json
from pathlib import Path

from authoring.catalog.offered import read_settings
from authoring.routers.agents.driver import (
    Driver,
    ListedSkill,
    Stream,
    listed_objects,
)
from authoring.routers.agents.screens import FOOTER, RULE_LINE, ScreenLayout
from miner.agents import AGENTS
from miner.logs.json_lines import JsonObject, object_at, text_at


class Copilot(Driver):
    screen = ScreenLayout(
        input_box=rf"^{RULE_LINE}\n❯.*\n(?:(?:  .*)?\n)*{RULE_LINE}{FOOTER}",
        echo=r"^ ❯ ",
        message=r" ● ",
        note=r" ● (?:MCP Servers reloaded|Disabled tools): ",
        busy=r"^ \S .*\besc\b.*\Z",
        failure=r"^ ✗ ",
    )

    def headless(self, session_id: str) -> list[str]:
        resume = [f"--resume={session_id}"] if session_id else []
        return ["--output-format=json", *resume, *self.interactive()]

    def interactive(self) -> list[str]:
        return [
            f"--available-tools={'skill' if self.has_tools else 'none'}",
            *("--deny-tool=shell,write", "--no-ask-user"),
            *("--no-auto-update", "--no-remote-export", "--disable-builtin-mcps"),
            *(f"--disable-mcp-server={name}" for name in _mcp_servers()),
            f"--log-dir={self.private / 'logs'}",
            *self.model_option(),
        ]

    def listing(self) -> list[str]:
        return ["skill", "list", "--json"]

    def environment(self) -> dict[str, str]:
        # Without this it ignores the workspace's settings, which turn the user's hooks off.
        return {"GITHUB_COPILOT_PROMPT_MODE_REPO_HOOKS": "true"}

    def files(self) -> dict[Path, str]:
        settings = self.folder / ".github" / "copilot" / "settings.json"
        return {settings: json.dumps({"disableAllHooks": True})}

    def read_listing(self, output: str) -> list[ListedSkill]:
        rows = (row for row in listed_objects(output) if row.get("enabled", True))
        return [ListedSkill(text_at(row, "name"), text_at(row, "path")) for row in rows]

    @staticmethod
    def read_row(stream: Stream, row: JsonObject) -> None:
        data = object_at(row, "data")
        call_id = text_at(data, "toolCallId")
        match row.get("type"):
            case "assistant.message":
                stream.failure = ""  # the CLI recovered from any earlier error
                stream.messages.append(text_at(data, "content"))
            case "tool.execution_start":
                stream.call(text_at(data, "toolName"), data.get("arguments"), call_id)
            case "tool.execution_complete" if not data.get("success"):
                stream.fail(call_id, text_at(object_at(data, "error"), "message"))
            case "session.error":
                stream.failure = text_at(data, "message") or "the turn failed"
            case "result":
                stream.finished = True
                stream.session_id = text_at(row, "sessionId")
                if row.get("exitCode"):
                    stream.failure = stream.failure or "the turn failed"


def _mcp_servers() -> list[str]:
    home = AGENTS["copilot"].home.path
    return list(object_at(read_settings(home / "mcp-config.json"), "mcpServers"))
