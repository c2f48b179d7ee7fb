"""Which tool calls activate a skill, for each agent. Applies to saved and live sessions."""

import posixpath
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from miner.agents import AGENTS
from miner.logs.json_lines import JsonObject, object_at, objects_at, parse_object, text_at

_SKILL_TOOLS = {(name, agent.skill_tool): agent.skill_name_keys for name, agent in AGENTS.items()}
# File tools, in lower case, of the agents whose model may load a skill by reading it.
_FILE_READERS = ("read", "readfile", "read_file", "read_file_v2")
_FILE_EDITORS = (
    "edit",
    "multiedit",
    "write",
    "strreplace",
    "search_replace",
    "edit_file",
    "delete",
)
_FILE_KEYS = ("file_path", "path", "target_file")
_OTHER_SHELLS = ("bash", "exec", "shell", "run_terminal_cmd")
# The last two are a command's name in saved items and in a headless stream.
_CODEX_SHELLS = (
    *("exec_command", "shell_command", "shell", "local_shell"),
    *("CommandExecution", "command_execution"),
)
_SCRIPT_FIELD = re.compile(
    r"""\b(cmd|command|workdir)["']?\s*:\s*(["'`])((?:\\.|(?!\2)[^\\])*+)\2""", re.DOTALL
)
_STRING = re.compile(r"""(["'`])((?:\\.|(?!\1)[^\\])*+)\1""", re.DOTALL)
_PLACEHOLDER = re.compile(r"\$\{[^{}]*\}")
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
    raw = arguments if isinstance(arguments, str) else ""
    effect = ToolEffect()
    if keys := _SKILL_TOOLS.get((agent, tool)):
        names = (text_at(fields, key).strip().removeprefix("/") for key in keys)
        effect.loaded = [name for name in names if name][:1]
    elif agent == "claude" or AGENTS[agent].skill_tool is None:
        files = [skill for key in _FILE_KEYS if (skill := skill_of_file(text_at(fields, key)))]
        effect.read += files if tool.lower() in _FILE_READERS else []
        effect.edited += files if tool.lower() in _FILE_EDITORS else []
        effect.edited += filter(None, map(skill_of_file, _PATCHED.findall(raw)))
        for shell in _shell_calls(agent, tool, fields, raw):
            folder = text_at(shell, "workdir") or text_at(shell, "cwd")
            read, edited = _skills_touched(shell.get("cmd") or shell.get("command"), folder)
            effect.read += read
            effect.edited += edited
    return effect if effect.loaded or effect.read or effect.edited else None


def _shell_calls(agent: str, tool: str, fields: JsonObject, raw: str) -> Iterator[JsonObject]:
    """The input of each shell command that a tool call runs."""
    if agent != "codex":
        yield from [fields] if agent != "claude" and tool.lower() in _OTHER_SHELLS else []
    elif tool in _CODEX_SHELLS:
        yield fields
    elif tool == "exec":
        yield from _commands_in(raw)
    else:  # a call that makes several others at once
        for use in objects_at(fields, "tool_uses"):
            if text_at(use, "recipient_name").endswith(_CODEX_SHELLS):
                yield object_at(use, "parameters")


def _commands_in(script: str) -> Iterator[JsonObject]:
    """The inputs of the shell calls in a piece of JavaScript.

    A command that is a variable, or has one in it, may be any of the script's strings.
    """
    if not re.search(r"SKILL\.md|scripts", script):
        return
    strings = [_unescaped(text) for _, text in _STRING.findall(script)]
    about_skills = [text for text in strings if "SKILL.md" in text or "scripts/" in text]
    for call in re.split(r"\btools\.", script)[1:]:
        if not call.startswith(_CODEX_SHELLS):
            continue
        fields = {key: _unescaped(value) for key, _, value in _SCRIPT_FIELD.findall(call)}
        command = fields.get("cmd") or fields.get("command")
        if command is None:
            yield from (fields | {"cmd": text} for text in about_skills)
        elif len(parts := _PLACEHOLDER.split(command)) > 1:
            values = strings if "SKILL.md" in command else about_skills
            words = (text for text in values if re.fullmatch(r"[\w./\\:~ -]+", text))
            yield from (fields | {"cmd": w.join(parts)} for w in words if w not in fields.values())
        else:
            yield fields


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

    def inspected(self, prompt: str, listed: Collection[str]) -> list[str]:
        """Those of `skills` whose file the model only read about, and did not use.

        A model with a skill tool has no other reason to read a listed skill, or several skills.
        """
        loaded = {skill for effect in self._effects.values() for skill in effect.loaded}
        read = [skill for skill in self.skills if skill not in loaded]
        has_tool = AGENTS[self._agent].skill_tool is not None
        if not read or is_about_skills(prompt) or (has_tool and len(read) > 1):
            return read
        names = {name.rpartition(":")[2] for name in listed} if has_tool else ()
        return [skill for skill in read if skill in names]


_SKILL_WORD = re.compile(
    r"(?<![a-z_/-])skills?(?![a-z_-])|skill\.md|frontmatter|技能|スキル|스킬|kỹ năng", re.IGNORECASE
)
_USE_A_SKILL = re.compile(
    r"\b(?:use|using|with|via|run|apply|load|invoke|follow|try|dùng)"
    r"(?: \S+){0,3}? skills?\b(?!\.md)",
    re.IGNORECASE,
)
_OPENING_CHARACTERS = 1000  # later text may be pasted


def is_about_skills(prompt: str) -> bool:
    """Whether the prompt talks about skills, other than to have one used."""
    return bool(_SKILL_WORD.search(_USE_A_SKILL.sub("", prompt[:_OPENING_CHARACTERS])))


_READERS = {
    *("cat", "sed", "head", "tail", "less", "more", "bat", "batcat", "awk", "nl"),
    *("type", "get-content", "gc"),
}
# Programs that run the command that follows their own options.
_WRAPPERS = {"rtk", "env", "sudo", "time", "timeout", "nice", "nohup", "command", "exec", "stdbuf"}
_WRAPPER_OPTION = re.compile(r"-.*|\w+=.*|[\d.]+[smh]?|proxy")
_SHELL_KEYWORDS = {"do", "then", "else", "{", "!"}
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
    loops: dict[str, list[str]] = {}
    for program, *written in _simple_commands(command):
        if program == "for" and written[1:2] == ["in"]:
            loops[written[0]] = written[2:]
        words = [word for one in written for word in _expanded(one, loops)]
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


def _expanded(word: str, loops: dict[str, list[str]]) -> list[str]:
    """The word with each value of the `for` loop whose variable it has."""
    found = re.search(r"\$\{?(\w+)\}?", word)
    if not found or found[1] not in loops:
        return [word]
    return [word.replace(found[0], value) for value in loops[found[1]]]


def _unwrapped(words: list[str]) -> list[str]:
    """The command without the wrappers before it. Its first word becomes the program's name."""
    wrapper = ""
    for start, word in enumerate(words):
        program = posixpath.basename(_joined("", word)).lower().removesuffix(".exe")
        if program in _WRAPPERS:
            wrapper = program
        elif not (word in _SHELL_KEYWORDS or (wrapper and _WRAPPER_OPTION.fullmatch(word))):
            return [
                "cat" if (wrapper, program) == ("rtk", "read") else program,
                *words[start + 1 :],
            ]
    return []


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
    for program, *words in filter(None, map(_unwrapped, groups)):
        wraps = len(words) > 1 and re.fullmatch(r"-l?c|-Command", words[-2])
        if program in _SHELLS and wraps and depth < _MAX_NESTED_SHELLS:
            yield from _simple_commands(words[-1], depth + 1)
        else:
            yield [program, *words]


def _joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder.replace("\\", "/"), path.replace("\\", "/")))
