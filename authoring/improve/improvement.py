"""The trial of a candidate description, which can then be applied."""

from collections.abc import Callable
from pathlib import Path

from authoring.catalog.skills import Skill, with_description_of, with_new_description
from authoring.files import FileError, update_file
from authoring.fixtures.values import set_frontmatter
from authoring.improve.brief import Brief, brief_for
from authoring.improve.guards import as_description, problems_with
from authoring.improve.sides import LiveRouter
from authoring.improve.trial import Trial
from authoring.improve.versions import TriedChange, Version, candidate_change
from authoring.json_output import Json, to_json, with_schema
from authoring.routers.choice import RouterSpec
from authoring.routers.options import ModelOptions, ProbeDraw, RunOptions
from authoring.state.baseline import description_digest
from authoring.state.draft_descriptions import DraftDescription
from authoring.workspace import Workspace
from miner.errors import TrigmineError


class Improvement(Trial):
    """Until `apply`, SKILL.md is untouched."""

    def __init__(
        self,
        workspace: Workspace,
        skill: Skill,
        brief: Brief,
        description: str,
        router: LiveRouter | None,
        draw: ProbeDraw,
    ) -> None:
        self.skill, self.brief, self.description = skill, brief, description
        # Why `apply` would refuse it.
        self.problems = problems_with(workspace, skill, description) if router else []
        now = Version(workspace.catalog.skills)
        change = TriedChange(now, now, None, ())
        if router:
            change = candidate_change(workspace, skill, description)
        rivals = [rival.skill for rival in brief.rivals]
        super().__init__(workspace, router, change, rivals, draw)

    def edited(self, text: str) -> str:
        """This text of SKILL.md with the candidate. Only the description's lines differ."""
        return set_frontmatter(text, "description", self.description, self.skill.path)

    def apply(self) -> Path:
        """Write the candidate to SKILL.md, whatever the verdict, and return the file's path."""
        skill, workspace = self.skill, self._workspace
        if self.problems:
            raise refusal_of(self.problems)

        def change(text: str) -> str:
            if with_description_of(skill, text).description not in texts:
                raise FileError(
                    "its description was edited during the trial, so it was left as it is. Run "
                    "the trial again.",
                    skill.path,
                )
            return self.edited(text)

        texts = (skill.description, self.description)
        if skill.description != self.description:
            workspace.warn_if_installed(skill)
            before, after = update_file(skill.path, change)
            workspace.reload_catalog()
            if after != before:
                digest = description_digest(with_description_of(skill, after))
                self._file.add_applied(self._record, skill.id, digest)
            DraftDescription(workspace.root, skill.id).discard()
        return skill.path

    def to_dict(self) -> Json:
        result = self.result()
        head = {"skill": self.skill.id, "description": self._workspace.mask(self.description)}
        more = {"moved": len(result.moves), "problems": self.problems, **to_json(self.brief)}
        return with_schema(head) | result.to_dict() | more


def start_improvement(
    workspace: Workspace,
    skill: Skill,
    description: str | None,
    writer: ModelOptions | None,
    given_router: RouterSpec | None,
    options: RunOptions,
    on_candidate: Callable[[str], None] | None,
    draw: ProbeDraw,
) -> Improvement:
    if writer and description is not None:
        raise TrigmineError("Give --description or --llm, not both.")
    if description is not None and not (description := as_description(description)):
        raise refusal_of(["it is empty"])
    router = None
    if writer or description not in (None, skill.description):
        # First, so that no rewrite is paid for that cannot be tried.
        router = router_for_candidates(workspace, skill, given_router, options)
    brief = brief_for(workspace, skill)
    if writer and router:
        from authoring.improve.writer import rewrite  # loads the HTTP client and pydantic

        # A router that is no agent has no use for --model.
        model = writer.get("model") or (None if router.is_agent else options.model)
        description = rewrite(workspace, skill, brief, writer | {"model": model})
    if router and description and on_candidate:
        on_candidate(description)
    return Improvement(workspace, skill, brief, description or skill.description, router, draw)


def router_for_candidates(
    workspace: Workspace, skill: Skill, given: RouterSpec | None, options: RunOptions
) -> LiveRouter:
    """Raises if no description of the skill could be tried with this router."""
    router = LiveRouter.chosen(workspace, given, options)
    router.require_local()
    with_new_description(skill, "any")
    return router


def refusal_of(problems: list[str]) -> TrigmineError:
    return TrigmineError(f"The description is refused: {'; '.join(problems)}. Reword it.")
