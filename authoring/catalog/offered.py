"""The skills that an agent offers its model: where they are, and what its settings turn off."""

import glob
import os
import re
import tomllib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

from authoring.catalog.folders import SkillFolder
from authoring.catalog.plugins import installed_plugins
from authoring.catalog.skills import Skill
from authoring.files import FileError, read_text
from miner.agents import AGENTS
from miner.logs.json_lines import JsonObject, object_at, objects_at, parse_object, text_at, texts_at

_JSON_EXTRAS = re.compile(r'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/|,(?=\s*[}\]])', re.DOTALL)
_ON, _OFF, _BY_NAME_ONLY = "on", "off", "user-invocable-only"


def read_settings(path: Path) -> JsonObject:
    """An agent's settings, in TOML or JSON with comments. The agent reports a broken file."""
    with suppress(FileError, tomllib.TOMLDecodeError):
        text = read_text(path)
        if path.suffix == ".toml":
            return tomllib.loads(text)
        for _ in range(2):  # a comment can come between a comma and its closing bracket
            text = _JSON_EXTRAS.sub(lambda found: found[1] or "", text)
        return parse_object(text) or {}
    return {}


def agent_places(agents: Iterable[str], project: Path) -> list[SkillFolder]:
    """The places from which these agents load skills in `project`. Only --from looks there."""
    users: dict[SkillFolder, tuple[str, ...]] = {}
    for name in agents:
        for place in _places_of(name, project):
            users[place] = (*users.get(place, ()), name)
    return [replace(place, agents=names) for place, names in users.items()]


def _places_of(name: str, project: Path) -> Iterator[SkillFolder]:
    agent = AGENTS[name]
    home = agent.home.path
    plain = [project / place for place in agent.project_skills]
    plain += (home / Path(place).expanduser() for place in agent.personal_skills)
    yield from map(SkillFolder, filter(os.path.isdir, plain))
    commands = (project / ".claude/commands", home / "commands") if name == "claude" else ()
    yield from (SkillFolder(one, holds_commands=True) for one in filter(os.path.isdir, commands))
    turned_off = switches_of(name, project).plugins_off
    for pattern in agent.plugins:
        places = installed_plugins(home, pattern, project, turned_off)
        yield from (place for place in places if name == "claude" or not place.holds_commands)


@dataclass(frozen=True, slots=True)
class Switches:
    """What an agent's settings say of single skills and plugins."""

    # A glob for a skill's name or path, and its state. The last match holds.
    skills: list[tuple[str, str]] = field(default_factory=list)
    plugins_off: frozenset[str] = frozenset()  # as NAME@MARKETPLACE
    reach_plugins: bool = True  # whether `skills` also applies to the skills of plugins

    def state_of(self, skill: Skill) -> str:
        if not self.skills or (skill.plugin and not self.reach_plugins):
            return _ON
        names = (*skill.names, str(skill.folder.resolve()), str(skill.path.resolve()))
        matching = (
            state
            for pattern, state in reversed(self.skills)
            if any(fnmatchcase(name, pattern) for name in names)
        )
        return next(matching, _ON)


def as_offered(skill: Skill, switches: Mapping[str, Switches]) -> Skill:
    """The skill as these agents treat it. It is unloaded, or closed, only if it is so in all."""
    states = {agent: own.state_of(skill) for agent, own in switches.items()}
    reasons = [
        why_too_deep(agent)
        if agent in skill.too_deep_for
        else f"it is switched off in the settings of {AGENTS[agent].title}. Switch it on there."
        for agent, state in states.items()
        if agent in skill.too_deep_for or state == _OFF
    ]
    if reasons and len(reasons) == len(states):
        return replace(skill, why_unloaded=reasons[0])
    closed_in = skill.closed_in | {
        agent for agent, state in states.items() if state == _BY_NAME_ONLY
    }
    if states and closed_in.issuperset(states):
        return replace(skill, is_invocable=False)
    return skill


def why_too_deep(agent: str) -> str:
    return (
        f"{AGENTS[agent].title} does not load a skill that is nested this deep. "
        "Move it directly under the skills folder."
    )


def switches_of(agent: str, project: Path) -> Switches:
    read = _SWITCH_READERS.get(agent)
    return read(AGENTS[agent].home.path, project) if read else Switches()


def _merged(key: str, paths: Iterable[Path]) -> JsonObject:
    """The object under `key` in several settings files. A later file overrides an earlier one."""
    return {k: v for path in paths for k, v in object_at(read_settings(path), key).items()}


def _off(names: Iterable[str]) -> list[tuple[str, str]]:
    return [(glob.escape(name), _OFF) for name in names]


def _disabled(entries: JsonObject) -> frozenset[str]:
    """The names whose value is false, or an object with `enabled: false`."""
    return frozenset(
        name
        for name, value in entries.items()
        if value is False or object_at(entries, name).get("enabled") is False
    )


def _claude(home: Path, project: Path) -> Switches:
    own = (project / ".claude" / name for name in ("settings.json", "settings.local.json"))
    files = [home / "settings.json", *own]
    states = _merged("skillOverrides", files).items()
    return Switches(
        [(glob.escape(name), str(state)) for name, state in states],
        _disabled(_merged("enabledPlugins", files)),
        reach_plugins=False,
    )


def _codex(home: Path, project: Path) -> Switches:
    settings = read_settings(home / "config.toml")
    skills = []
    for entry in objects_at(object_at(settings, "skills"), "config"):
        path = text_at(entry, "path").replace("\0", "")
        name = os.path.realpath(os.path.expanduser(path)) if path else text_at(entry, "name")  # noqa: PTH111 (never raises)
        skills.append((glob.escape(name), _OFF if entry.get("enabled") is False else _ON))
    return Switches(skills, _disabled(object_at(settings, "plugins")))


def _gemini(home: Path, project: Path) -> Switches:
    settings = (read_settings(folder / ".gemini/settings.json") for folder in (home, project))
    return Switches(_off(n for s in settings for n in texts_at(object_at(s, "skills"), "disabled")))


def _copilot(home: Path, project: Path) -> Switches:
    files = [
        home / "config.json",
        home / "settings.json",
        project / ".github/copilot/settings.json",
    ]
    names = (name for path in files for name in texts_at(read_settings(path), "disabledSkills"))
    return Switches(_off(names), _disabled(_merged("enabledPlugins", files)))


def _opencode(home: Path, project: Path) -> Switches:
    folders = (home / "opencode", project, project / ".opencode")
    files = (folder / name for folder in folders for name in ("opencode.json", "opencode.jsonc"))
    skills = []
    for permission in (object_at(read_settings(path), "permission") for path in files):
        for_all = text_at(permission, "skill")
        rules = {"*": for_all} if for_all else object_at(permission, "skill")
        skills += [(name, _OFF if action == "deny" else _ON) for name, action in rules.items()]
    return Switches(skills)


def _openclaw(home: Path, project: Path) -> Switches:
    skills = object_at(read_settings(home / "openclaw.json"), "skills")
    return Switches(_off(sorted(_disabled(object_at(skills, "entries")))))


_SWITCH_READERS: dict[str, Callable[[Path, Path], Switches]] = {
    "claude": _claude,
    "codex": _codex,
    "gemini": _gemini,
    "copilot": _copilot,
    "opencode": _opencode,
    "openclaw": _openclaw,
}


def locked_names(folder: Path) -> frozenset[str]:
    """The skills that `npx skills add` installed into an agent's folder, by its lock files."""
    if not folder.parent.name.startswith("."):
        return frozenset()
    owner = folder.parent.parent
    locks = (owner / "skills-lock.json", owner / ".agents/.skill-lock.json")
    return frozenset(_merged("skills", locks))
