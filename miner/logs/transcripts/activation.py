"""Which tool calls activate a skill, for each agent. Applies to saved and live sessions."""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from miner.agents import AGENTS
from miner.logs.json_lines import JsonObject, parse_object, text_at

_SKILL_TOOLS = {(name, agent.skill_tool): agent.skill_name_keys for name, agent in AGENTS.items()}
_CLAUDE_EDITORS = ("Edit", "MultiEdit", "Write")
# The last two are a command's name in saved items and in a headless stream.
_CODEX_SHELLS = (
    *("exec_command", "shell_command", "shell", "local_shell"),
    *("CommandExecution", "command_execution"),
)
_SCRIPT_FIELD = re.compile(
    r"""\b(cmd|command|workdir)["']?\s*:\s*(["'`])((?:\\.|(?!\2)[^\\])*+)\2""", re.DOTALL
)
_PATCHED = re.compile(r"\*\*\* (?:Add|Update|Delete) File: ([^\n]{0,1000}?SKILL\.md)")


@dataclass(slots=True)
class ToolEffect:
    """What one tool call did to skills."""

    loaded: list[str] = field(default_factory=list)  # through the agent's skill tool
    # Read as a file, which also happens before an edit.
    read: list[str] = field(default_factory=list)
    edited: list[str] = field(default_factory=list)


def effect_of(agent: str, tool: str, arguments: object) -> ToolEffect | None:
    """None for a call that concerns no skill. `arguments` is an object or the raw string."""
    given = parse_object(arguments) if isinstance(arguments, str) else arguments
    fields = given if isinstance(given, dict) else {}
    effect = ToolEffect()
    if keys := _SKILL_TOOLS.get((agent, tool)):
        names = (text_at(fields, key).strip().removeprefix("/") for key in keys)
        effect.loaded = [name for name in names if name][:1]
    elif agent == "claude" and (skill := skill_of_file(text_at(fields, "file_path"))):
        effect.read = [skill] if tool == "Read" else []
        effect.edited = [skill] if tool in _CLAUDE_EDITORS else []
    elif agent == "codex":
        raw = arguments if isinstance(arguments, str) else ""
        shells = [fields] if tool in _CODEX_SHELLS else _commands_in(raw) if tool == "exec" else []
        for shell in shells:
            folder = text_at(shell, "workdir") or text_at(shell, "cwd")
            read, edited = _skills_touched(shell.get("cmd") or shell.get("command"), folder)
            effect.read += read
            effect.edited += edited
        effect.edited += filter(None, map(skill_of_file, _PATCHED.findall(raw)))
    return effect if effect.loaded or effect.read or effect.edited else None


def _commands_in(script: str) -> Iterator[JsonObject]:
    """The inputs of the shell calls in a piece of JavaScript."""
    for call in re.split(r"\btools\.", script)[1:]:
        if call.startswith(_CODEX_SHELLS):
            yield {key: _unescaped(value) for key, _, value in _SCRIPT_FIELD.findall(call)}


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: {"n": "\n", "t": "\t"}.get(match[1], match[1]), text)


class Activations:
    """The skills that the model activated in one turn, given its tool calls in order."""

    def __init__(self, agent: str) -> None:
        self._agent = agent
        self._effects: dict[str | int, ToolEffect] = {}

    def call(self, tool: str, arguments: object, call_id: str = "") -> bool:
        """Records a tool call, and returns whether it concerns a skill."""
        effect = effect_of(self._agent, tool, arguments)
        if effect:
            self.add(effect, call_id)
        return effect is not None

    def add(self, effect: ToolEffect, call_id: str = "") -> None:
        self._effects[call_id or len(self._effects)] = effect

    def fail(self, call_id: str) -> None:
        """Records that a call failed or was denied: it activated nothing.

        Its edits are kept, since they still show that the model read the skill in order to edit it.
        """
        if effect := self._effects.get(call_id):
            self._effects[call_id] = ToolEffect(edited=effect.edited)

    @property
    def skills(self) -> list[str]:
        edited = {skill for effect in self._effects.values() for skill in effect.edited}
        skills: list[str] = []
        for effect in self._effects.values():
            skills += effect.loaded + [skill for skill in effect.read if skill not in edited]
        return list(dict.fromkeys(skills))


_READERS = {"cat", "sed", "head", "tail", "less", "more", "bat", "awk", "nl", "type", "get-content"}
_WRITERS = {"tee", "rm", "mv", "apply_patch"}
_SHELLS = {"bash", "sh", "zsh", "pwsh", "powershell"}
_INTERPRETER = re.compile(r"python[\d.]*|node|deno|bun|ruby|perl|uv|(ba|z)?sh|pwsh")
_SCRIPT = re.compile(r"(?:^|/)skills/(?:[^/]+/){0,3}?([^/]+)/scripts/.")
# Not shlex: it takes a Windows path's backslashes for escapes, and gives up at an open quote.
_TOKEN = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*+"|[^\s;&|()<>'"])++|<<|[;&|()<>\n]""")
_HERE_DOCUMENT = re.compile(r"""(<<-?\s*['"]?(\w+)[^\n]*\n).*?(?:^\s*\2$|\Z)""", re.S | re.M)
_MAX_NESTED_SHELLS = 3


def skill_of_file(path: str, folder: str = "") -> str | None:
    """The name of the skill's folder, if `path` is a SKILL.md."""
    if not path.endswith("SKILL.md"):
        return None
    parent, name = posixpath.split(_joined(folder, path))
    skill = posixpath.basename(parent)
    is_one_folder = skill.strip(".") and not re.search(r"[*?${}]", skill)
    return skill if name == "SKILL.md" and is_one_folder else None


def _skills_touched(command: object, folder: str = "") -> tuple[list[str], list[str]]:
    """The skills read, and those edited. `command` is a line or a list of words."""
    read: list[str | None] = []
    edited: list[str | None] = []
    if not re.search(r"SKILL\.md|scripts", f"{command} {folder}"):
        return [], []
    for program, *words in _simple_commands(command):
        if program == "cd" and words:
            folder = _joined(folder, words[0])
        files = [skill_of_file(word, folder) for word in words]
        edited += [file for before, file in zip(words, files[1:], strict=False) if before == ">"]
        in_place = program == "sed" and any(re.match(r"-[a-zA-Z]*i|--in-place", w) for w in words)
        if in_place or program in _WRITERS:
            edited += files
        elif program in _READERS:
            read += files
        elif _INTERPRETER.fullmatch(program):
            script = next((w for w in words if w != "run" and not w.startswith("-")), "")
            if match := _SCRIPT.search(_joined(folder, script)):
                read.append(match[1])
    return list(filter(None, read)), list(filter(None, edited))


def _simple_commands(command: object, depth: int = 0) -> Iterator[list[str]]:
    """Each simple command as [program name, *arguments], with `sh -c` unwrapped."""
    groups: list[list[str]] = [[]]
    if isinstance(command, list):
        groups = [[word for word in command if isinstance(word, str)]]
    elif isinstance(command, str):
        for token in _TOKEN.findall(_HERE_DOCUMENT.sub(r"\1", command)):
            if token in ";&|()\n":
                groups.append([])
            elif groups[-1] or not re.match(r"\w+=", token):
                groups[-1].append(re.sub(r"""'([^']*)'|"((?:\\.|[^"\\])*+)\"""", r"\1\2", token))
    for first, *words in filter(None, groups):
        program = posixpath.basename(_joined("", first)).lower().removesuffix(".exe")
        wraps = len(words) > 1 and re.fullmatch(r"-l?c|-Command", words[-2])
        if program in _SHELLS and wraps and depth < _MAX_NESTED_SHELLS:
            yield from _simple_commands(words[-1], depth + 1)
        else:
            yield [program, *words]


def _joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder.replace("\\", "/"), path.replace("\\", "/")))
