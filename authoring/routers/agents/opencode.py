"""OpenCode."""

import json
import os
from pathlib import Path

from authoring.catalog.offered import read_settings
from authoring.routers.agents.driver import (
    Driver,
    ListedSkill,
    Stream,
    listed_objects,
)
from authoring.routers.agents.screens import FOOTER, ScreenLayout
from miner.agents import AGENTS
from miner.logs.json_lines import JsonObject, object_at, text_at

# We define our own OpenCode agent, because the user's per-agent rules override the global ones.
_AGENT = "trigmine"


class OpenCode(Driver):
    screen = ScreenLayout(
        input_box=r"^(?: +┃.*\n)+ +╹▀+(?:\n+.*){0,4}\Z",
        echo=r"^  ┃\n(?=  ┃  \S)",
        message=r" {5}(?=\S)",
        note=r" {5}[→←▣⚙✱] ",
        busy=rf"esc interrupt.*{FOOTER}",
        failure=r"\A(?:  ┃.*\n)+\s+▣",  # an error is drawn like a prompt that got no reply
        columns=120,  # any wider, and a side panel shares the reply's lines
    )

    def headless(self, session_id: str) -> list[str]:
        # Without a title it spends a model request on making one up.
        session = f"--session={session_id}" if session_id else "--title=trigmine"
        return ["run", "--format=json", session, *self.interactive()]

    def interactive(self) -> list[str]:
        return ["--pure", f"--agent={_AGENT}", *self.model_option()]

    def listing(self) -> list[str]:
        return ["debug", "skill", "--pure"]

    def environment(self) -> dict[str, str]:
        return {
            "OPENCODE_PERMISSION": json.dumps(self._permission),
            "OPENCODE_DB": str(self.private / "opencode.db"),
            "OPENCODE_DISABLE_AUTOUPDATE": "true",
            "OPENCODE_DISABLE_LSP_DOWNLOAD": "true",
            "OPENCODE_DISABLE_PROJECT_CONFIG": "false",
        }

    def files(self) -> dict[Path, str]:
        settings = {
            "share": "disabled",
            "snapshot": False,
            "agent": {_AGENT: {"mode": "primary", "permission": self._permission}},
            "mcp": {name: {"enabled": False} for name in _mcp_servers()},
        }
        return {self.folder / "opencode.json": json.dumps(settings)}

    @property
    def _permission(self) -> dict[str, str]:
        return {"*": "deny", "skill": "allow" if self.has_tools else "deny"}  # the last match wins

    def read_listing(self, output: str) -> list[ListedSkill]:
        rows = listed_objects(output)
        return [ListedSkill(text_at(row, "name"), text_at(row, "location")) for row in rows]

    @staticmethod
    def read_row(stream: Stream, row: JsonObject) -> None:
        stream.session_id = text_at(row, "sessionID") or stream.session_id
        part = object_at(row, "part")
        match row.get("type"):
            case "text":
                stream.messages.append(text_at(part, "text"))
            case "tool_use":
                state, call_id = object_at(part, "state"), text_at(part, "callID")
                stream.call(text_at(part, "tool"), state.get("input"), call_id)
                if state.get("status") == "error":
                    stream.fail(call_id, text_at(state, "error"))
            case "step_start":
                stream.finished = False
            case "step_finish":  # there is no closing event, only a step that asks for no tool
                stream.finished = part.get("reason") != "tool-calls"
            case "error":
                error = object_at(row, "error")
                reason = text_at(object_at(error, "data"), "message") or text_at(error, "name")
                stream.failure = reason or "the turn failed"


def _mcp_servers() -> list[str]:
    home = AGENTS["opencode"].home.path / "opencode"
    paths = [home / name for name in ("config.json", "opencode.json", "opencode.jsonc")]
    if named := os.environ.get("OPENCODE_CONFIG"):
        paths.append(Path(named))
    return [name for path in paths for name in object_at(read_settings(path), "mcp")]
