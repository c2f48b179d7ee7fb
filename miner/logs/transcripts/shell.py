"""Which skills a shell command reads or rewrites. The command is only parsed, never run."""

import posixpath
import re
from collections.abc import Iterator

_READERS = {"cat", "sed", "head", "tail", "less", "more", "bat", "awk", "nl", "type", "get-content"}
_WRITERS = {"tee", "rm", "mv", "apply_patch"}
_SHELLS = {"bash", "sh", "zsh", "pwsh", "powershell"}
_INTERPRETER = re.compile(r"python[\d.]*|node|deno|bun|ruby|perl|uv|(ba|z)?sh|pwsh")
_SCRIPT = re.compile(r"(?:^|/)skills/(?:[^/]+/){0,3}?([^/]+)/scripts/.")
# Not shlex: it takes a Windows path's backslashes for escapes, and gives up at an open quote.
_TOKEN = re.compile(r"""(?:'[^']*'|"(?:\\.|[^"\\])*+"|[^\s;&|()<>'"])++|<<|[;&|()<>\n]""")
_HERE_DOCUMENT = re.compile(r"""(<<-?\s*['"]?(\w+)[^\n]*\n).*?(?:^\s*\2$|\Z)""", re.S | re.M)
_MOST_NESTED_SHELLS = 3


def skill_of_file(path: str, folder: str = "") -> str | None:
    """The name of the folder, if `path` is a SKILL.md."""
    if not path.endswith("SKILL.md"):
        return None
    parent, name = posixpath.split(_joined(folder, path))
    skill = posixpath.basename(parent)
    is_one_folder = skill.strip(".") and not re.search(r"[*?${}]", skill)
    return skill if name == "SKILL.md" and is_one_folder else None


def skills_touched(command: object, folder: str = "") -> tuple[list[str], list[str]]:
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
    """Each as its program's bare name and then its words, with `sh -c` unwrapped."""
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
        if program in _SHELLS and wraps and depth < _MOST_NESTED_SHELLS:
            yield from _simple_commands(words[-1], depth + 1)
        else:
            yield [program, *words]


def _joined(folder: str, path: str) -> str:
    return posixpath.normpath(posixpath.join(folder.replace("\\", "/"), path.replace("\\", "/")))
