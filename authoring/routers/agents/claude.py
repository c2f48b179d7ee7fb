"""Claude Code."""

import json
import re
from pathlib import Path

from authoring.catalog.offered import read_settings
from authoring.catalog.skills import Skill
from authoring.routers.agents.driver import Driver, ListedSkill, Stream
from authoring.routers.agents.screens import FOOTER, RULE_LINE, ScreenLayout
from miner.agents import AGENTS
from miner.logs.json_lines import JsonObject, object_at, objects_at, parse_object, text_at, text_of

_HOME = AGENTS["claude"].home
_FALSE = ("false", "no", "off", "0")
_MAX_TURNS = 8  # each round of tool calls uses one turn
# The user's settings are not loaded, but a login may depend on these.
_KEPT_SETTINGS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "model")


class Claude(Driver):
    screen = ScreenLayout(
        input_box=rf"^{RULE_LINE}.*\n❯.*\n(?:(?:  .*)?\n)*{RULE_LINE}{FOOTER}",
        echo=r"^❯\s",
        message=r"[●⏺] ",
        note=r" {40,}\S",
        busy=rf"esc to interrupt.*{FOOTER}",
        failure=r"^(?:[●⏺∷]|  ⎿)\s+(?:API Error|Error:|Not logged in|Please run /login"
        r"|Invalid API key|Credit balance|You've hit your|There's an issue with the selected)",
    )
    mention = re.compile(r"(?<![\w.+-])(?=@\S)")
    listing_input = "/clear"  # answered locally, after the event that lists the skills

    def headless(self, session_id: str) -> list[str]:
        return [
            *("--print", "--output-format=stream-json", "--verbose", f"--max-turns={_MAX_TURNS}"),
            *([] if self.resumable else ["--no-session-persistence"]),
            *([f"--resume={session_id}"] if session_id else []),
            *self.interactive(),
        ]

    def interactive(self) -> list[str]:
        return [
            *("--strict-mcp-config", "--setting-sources=project", "--permission-mode=dontAsk"),
            *(("--tools=Skill,Read", "--allowedTools=Skill") if self.has_tools else ("--tools=",)),
            f"--settings={self._settings_file}",
            *self.model_option(),
        ]

    def listing(self) -> list[str]:
        return self.headless("")

    def environment(self) -> dict[str, str]:
        own = object_at(read_settings(_HOME.path / "settings.json"), "env")
        return {name: str(value) for name, value in own.items()} | {
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",
        }

    def files(self) -> dict[Path, str]:
        own = read_settings(_HOME.path / "settings.json")
        settings = {key: own[key] for key in _KEPT_SETTINGS if key in own}
        settings |= {"disableAllHooks": True, "disableSkillShellExecution": True}
        return {self._settings_file: json.dumps(settings)}

    @property
    def _settings_file(self) -> Path:
        return self.private / "settings.json"

    def read_listing(self, output: str) -> list[ListedSkill]:
        for row in map(parse_object, output.split("\n")):
            if row and row.get("subtype") == "init" and isinstance(row.get("skills"), list):
                return [ListedSkill(str(name)) for name in row["skills"]]
        raise ValueError("no init event")

    def lists(self, skill: Skill) -> bool:
        # The event lists the skills that a person can call, and the model has the others too.
        return str(skill.frontmatter.get("user-invocable")).lower() not in _FALSE

    def warnings(self, wanted: list[ListedSkill]) -> list[str]:
        personal = (_HOME.path / "skills" / skill.name for skill in wanted)
        return [
            f"{path} overrides the project's {path.name} in your own claude sessions. "
            "These runs leave it out, so they may differ from what you see."
            for path in personal
            if (path / "SKILL.md").is_file() and not path.is_symlink()
        ]

    @staticmethod
    def read_row(stream: Stream, row: JsonObject) -> None:
        stream.session_id = text_at(row, "session_id") or stream.session_id
        if row.get("parent_tool_use_id"):  # a row from a subagent
            return
        if row.get("type") == "result":
            stream.finished = True
            stream.out_of_turns = row.get("subtype") == "error_max_turns"
            if row.get("is_error") and not stream.out_of_turns:
                reason = text_at(row, "result") or text_of(row.get("errors"))
                stream.failure = reason or text_at(row, "subtype") or "the turn failed"
        for part in objects_at(object_at(row, "message"), "content"):
            match row.get("type"), part.get("type"):
                case "assistant", "text":
                    stream.messages.append(text_at(part, "text"))
                case "assistant", "tool_use":
                    stream.call(text_at(part, "name"), part.get("input"), text_at(part, "id"))
                case "user", "tool_result" if part.get("is_error"):
                    stream.fail(text_at(part, "tool_use_id"), text_of(part.get("content")))
