"""OpenAI Codex CLI. It has no skill tool: the model reads SKILL.md through the shell."""

import json
import re

from authoring.catalog.offered import read_settings
from authoring.routers.agents.driver import Driver, ListedSkill, Stream, listed_objects
from authoring.routers.agents.screens import FOOTER, RULE_LINE, ScreenLayout
from miner.agents import AGENTS
from miner.logs.json_lines import JsonObject, object_at, text_at, text_of
from miner.logs.listing import codex_entries

# Set as configuration: `--disable` is fatal for a feature that this version does not know.
_FEATURES_OFF = (
    *("hooks", "apps", "plugins", "browser_use", "computer_use", "image_generation"),
    *("multi_agent", "memories", "skill_mcp_dependency_install"),
    "omit_skill_descriptions",  # if on, editing a description could never change a result
    "daemon_auto_start",  # starts a server and its updater, which would outlive the run
)
_TOOLS = ("shell_tool", "unified_exec", "view_image", "goals")
_SETTINGS = (
    *('sandbox_mode="read-only"', 'approval_policy="never"', 'web_search="disabled"'),
    *("notify=[]", "check_for_update_on_startup=false", 'history.persistence="none"'),
    *(f"features.{name}=false" for name in _FEATURES_OFF),
)
_ROOT = re.compile(r"^- `(\w+)` = `(.+)`$", re.MULTILINE)
_FRONTMATTER = re.compile(r"^\W*(?:\d+\s+)?description:", re.MULTILINE)


class Codex(Driver):
    screen = ScreenLayout(
        input_box=rf"^{RULE_LINE}\n›.*\n(?:(?:  .*)?\n)*{RULE_LINE}{FOOTER}",
        echo=r"^› ",
        message=r"• ",
        note=r" *(?:Worked for .* • |└ Tip: )",
        busy=r"^\S.*esc to interrupt\)",
        failure=r"^■ ",
    )
    mention = re.compile(r"(?<=\$)(?=[A-Za-z_]|\d+[A-Za-z_-])")

    def headless(self, session_id: str) -> list[str]:
        return [
            # A command that the user's rules allow would run outside the sandbox.
            *("exec", "--json", "--skip-git-repo-check", "--ignore-rules"),
            *([] if self.resumable else ["--ephemeral"]),
            *self.interactive(),
            *(["resume", session_id] if session_id else []),
            "-",
        ]

    def interactive(self) -> list[str]:
        return ["--sandbox=read-only", *self._settings(), *self.model_option()]

    def listing(self) -> list[str]:
        return [*self._settings(), "debug", "prompt-input"]

    def _settings(self) -> list[str]:
        servers = ",".join(f"{_quoted(name)}={{enabled=false}}" for name in _mcp_servers())
        # Trusted here, or Codex would ask, and add each workspace to the user's config.toml.
        trust = f'projects={{{_quoted(str(self.folder))}={{trust_level="trusted"}}}}'
        tools = (f"features.{name}=false" for name in _TOOLS if not self.has_tools)
        settings = (*_SETTINGS, *tools, f"mcp_servers={{{servers}}}", trust)
        return [f"--config={setting}" for setting in settings]

    def read_listing(self, output: str) -> list[ListedSkill]:
        prompt = "\n".join(text_of(item.get("content")) for item in listed_objects(output))
        roots = dict(_ROOT.findall(prompt))
        listed = []
        for (name, description, _), path in codex_entries(prompt):
            root, slash, rest = path.partition("/")
            listed.append(
                ListedSkill(name, roots.get(root, root) + slash + rest, bool(description))
            )
        return listed

    def warnings(self, wanted: list[ListedSkill]) -> list[str]:
        if all(skill.is_described for skill in wanted):
            return []
        return [
            "codex has no room for some skills' descriptions, and shows the model only their "
            "names. Turn off skills that you do not use, or raise `skills.max_context_tokens`."
        ]

    @staticmethod
    def read_row(stream: Stream, row: JsonObject) -> None:
        item = object_at(row, "item")
        match row.get("type"), item.get("type"):
            case "thread.started", _:
                stream.session_id = text_at(row, "thread_id")
            case "item.completed", "agent_message":
                stream.messages.append(text_at(item, "text"))
            case "item.started" | "item.completed", "command_execution":
                stream.call("command_execution", item, text_at(item, "id"))
                output = text_at(item, "aggregated_output")
                failed = item.get("exit_code") or item.get("status") in ("failed", "declined")
                # In `cat SKILL.md && ls missing` the skill was read, whatever the exit code.
                if failed and not _FRONTMATTER.search(output):
                    stream.fail(text_at(item, "id"), output)
            case "turn.completed", _:
                stream.finished = True
            case "turn.failed", _:
                stream.failure = text_at(object_at(row, "error"), "message") or "the turn failed"


def _quoted(key: str) -> str:
    return json.dumps(key, ensure_ascii=False)


def _mcp_servers() -> list[str]:
    return list(object_at(read_settings(AGENTS["codex"].home.path / "config.toml"), "mcp_servers"))
