"""Checking, before any run is paid for, that an agent CLI works and sees the skills."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from authoring.catalog.folders import SKILL_FILE
from authoring.catalog.offered import why_too_deep
from authoring.catalog.skills import Skill
from authoring.routers.agents.driver import ListedSkill
from authoring.routers.agents.session import AgentSession, AgentSettings
from miner.agents import CLIS
from miner.errors import TrigmineError

_TIMEOUT = 90  # a first start may unpack or migrate a great deal
_VERSION = re.compile(r"\d+\.\d+(?:[.+-]\w+)*")


@dataclass(frozen=True, slots=True)
class Preflight:
    version: str
    warnings: tuple[str, ...]


def check_agent(
    agent: str, skills: Sequence[Skill], wanted: Sequence[Skill], settings: AgentSettings
) -> Preflight:
    for skill in wanted:
        if agent in skill.too_deep_for:
            raise TrigmineError(f"{skill.id} cannot be tested: {why_too_deep(agent)}", skill.folder)
    with AgentSession(agent, skills, settings) as session:
        version = _VERSION.search(_ask(session, ["--version"]))
        listed = _list_skills(session)
        warnings: list[str] = []
        seen: list[ListedSkill] = []
        for skill in wanted:
            entries = [entry for entry in listed if entry.name in (skill.id, skill.declared_name)]
            if not entries and session.driver.lists(skill):
                raise _not_seen(agent, skill)
            seen += entries
            warnings += _duplicate_warnings(session, skill, entries)
            if agent in skill.closed_in:
                warnings.append(
                    f"{skill.id} is hidden from the model (e.g. disable-model-invocation), so in "
                    f"{agent} no phrase can trigger it."
                )
        warnings += session.driver.warnings(seen)
    return Preflight(version[0] if version else "unknown", tuple(warnings))


def _list_skills(session: AgentSession) -> list[ListedSkill]:
    driver = session.driver
    output = _ask(session, driver.listing(), driver.listing_input)
    try:
        return driver.read_listing(output)
    except ValueError as error:
        raise TrigmineError(
            f"{session.agent} did not list its skills ({error}). "
            f"Update it with `npm install -g {CLIS[session.agent].package}`."
        ) from error


def _ask(session: AgentSession, arguments: list[str], stdin: str = "") -> str:
    output = session.run(arguments, stdin, _TIMEOUT)
    stdout = output.stdout.decode(errors="replace")
    if output.ending == "exited" and not output.code:
        return stdout
    what = f"exited with {output.code}" if output.ending == "exited" else "did not finish"
    message = session.excerpt(output.stderr or stdout) or "no message"
    raise TrigmineError(
        f"{session.agent} {what} while its set-up was checked: {message}. "
        f"Run `{session.agent}` yourself, and check that it is up to date and logged in."
    )


def _duplicate_warnings(
    session: AgentSession, skill: Skill, entries: list[ListedSkill]
) -> list[str]:
    """Warnings about skills with the same name that the CLI loads from outside the workspace."""
    others = [e for e in entries if e.path and session.folder.name not in Path(e.path).parts]
    effect = "overrides" if len(others) == len(entries) else "competes with"
    return [
        f"In {session.agent}, {session.excerpt(other.path)} {effect} the {skill.id} under test, "
        "and its activations count too. Move it away while you test."
        for other in others
    ]


def _not_seen(agent: str, skill: Skill) -> TrigmineError:
    return TrigmineError(
        f"{agent} does not see the skill {skill.id}. Check that {skill.folder / SKILL_FILE} has "
        f"valid frontmatter with a name and a description, and that neither the skill nor your "
        f"{agent} settings turn it off."
    )
