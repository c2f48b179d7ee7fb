"""The router that answers from the logs, and detection of changes that logs cannot judge."""

from collections.abc import Collection, Mapping, Sequence

from authoring.catalog.skills import Skill, with_description_of
from authoring.git import changed_files, stored_text
from authoring.routers.answers import RouterAnswer, RouterError
from authoring.state.baseline import description_digest
from authoring.state.baseline_file import default_baseline
from authoring.wording import abbreviated_list
from authoring.workspace import Workspace
from miner.errors import NoLogsError

_MAX_NAMED = 3


class ReplayRouter:
    """`descriptions` holds digests of the descriptions last tested; by default, the baseline's."""

    name = "replay"
    takes_unmasked = False

    def __init__(self, workspace: Workspace, descriptions: Mapping[str, str] | None = None) -> None:
        self._workspace, self._descriptions = workspace, descriptions

    def ask(self, phrases: Sequence[str]) -> list[RouterAnswer]:
        from miner.text.keys import keys_of

        workspace = self._workspace
        try:
            traffic = workspace.traffic()
        except NoLogsError as error:
            raise RouterError(
                f"{error}\nThe router `replay` needs logs. For a live one, pass --router."
            ) from error
        traffic.require_complete()
        tested = self._descriptions
        changed = changed_skills(
            workspace, default_baseline(workspace).descriptions if tested is None else tested
        )
        # A changed description can reroute any skill's requests, so earlier requests are ignored.
        since = max((skill.path.stat().st_mtime_ns for skill in changed), default=None)
        keys = keys_of(phrases)
        tests = [test for test in workspace.catalog.expectations() if test.route]
        wanted = zip(keys_of([test.phrase for test in tests]), tests, strict=True)
        latest = traffic.latest_decisions(keys, since, {k: str(test.route) for k, test in wanted})
        answers = dict(zip(phrases, map(latest.get, keys), strict=True))
        seen = {phrase for phrase, decision in answers.items() if decision}
        if untested := [skill.id for skill in changed if not _is_tested(skill, answers, seen)]:
            raise RouterError(_no_verdict(untested, workspace))
        return [RouterAnswer(answers[phrase]) for phrase in phrases]


def changed_skills(workspace: Workspace, tested: Mapping[str, str]) -> list[Skill]:
    """The skills whose description differs from the tested one or, failing that, from HEAD."""
    skills = workspace.catalog.skills.values() if workspace.skill_names else ()
    own = [skill for skill in skills if not skill.is_installed and skill.path.exists()]
    edited = changed_files(workspace.root) if any(s.id not in tested for s in own) else set()

    def earlier(skill: Skill) -> str | None:
        if skill.id in tested or skill.path.resolve() not in edited:
            return tested.get(skill.id)
        text = stored_text(skill.path.resolve(), "HEAD")
        return description_digest(with_description_of(skill, text)) if text else None

    return [skill for skill in own if earlier(skill) not in (None, description_digest(skill))]


def _is_tested(skill: Skill, asked: Collection[str], seen: Collection[str]) -> bool:
    """Whether the logs answered one of the skill's positives, or any phrase if none was asked."""
    own = [row.phrase for row in skill.rows if row.is_positive and row.phrase in asked]
    return any(phrase in seen for phrase in own or asked)


def _no_verdict(skills: Sequence[str], workspace: Workspace) -> str:
    if agents := workspace.settings.agents:
        advice = f"Ask the agent itself: --router {agents[0]}"
    else:
        advice = (
            "Name your live router, as in --router python:MODULE:FUNCTION, or an agent, as in "
            "--router claude."
        )
    return (
        f"No verdict: the description of {abbreviated_list(skills, _MAX_NAMED)} has changed, and "
        f"replay has no newer requests to judge it by. {advice}"
    )
