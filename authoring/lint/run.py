"""Run every check, then grade and mask what they found."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

from authoring.fixtures.rules import MIN_PHRASES
from authoring.lint.across import overlapping_descriptions, shared_positives
from authoring.lint.codes import CODES, ignored_codes
from authoring.lint.findings import Finding, Problem, Severity
from authoring.lint.fixture_checks import check_fixture
from authoring.lint.names import SkillNames
from authoring.lint.references import check_agents, check_references, read_agents, referenced_words
from authoring.lint.scope import Scope
from authoring.lint.skill_checks import check_skill_file, read_page
from authoring.project.skill import SKILL_FILE, Skill
from authoring.project.workspace import Workspace


@dataclass(frozen=True, slots=True)
class LintReport:
    findings: tuple[Finding, ...]
    skills: int
    ignored: int

    def count(self, severity: Severity) -> int:
        return sum(finding.severity == severity for finding in self.findings)


def run_lint(workspace: Workspace, scope: Scope, *, strict: bool = False) -> LintReport:
    ignore = ignored_codes(workspace.config)
    # Headings, notes, messages and paths repeat all through a catalog.
    mask, show_path = cache(workspace.masker.mask), cache(workspace.show_path)
    problems = list(_problems(workspace, scope, mask, strict))
    findings = []
    for skill, problem in problems:
        if problem.code in ignore:
            continue
        code = CODES[problem.code]
        is_lenient = code.is_advice or (skill is not None and not skill.is_production)
        findings.append(
            Finding(
                skill=skill.id if skill else None,
                rule_id=code.rule_id,
                code=problem.code,
                severity="warning" if is_lenient else "error",
                path=show_path(problem.path),
                line=problem.line,
                message=mask(problem.message),
                evidence=mask(problem.evidence),
                suggestion=code.suggestion,
            )
        )
    findings.sort(key=lambda f: (f.path, f.line, f.code, f.message, f.evidence))
    return LintReport(tuple(findings), len(scope.chosen), len(problems) - len(findings))


def _problems(
    workspace: Workspace, scope: Scope, mask: Callable[[str], str], strict: bool
) -> Iterator[tuple[Skill | None, Problem]]:
    catalog, config = scope.catalog, workspace.config
    names = SkillNames(tuple(catalog.skills), dict(config.aliases))
    floors = (
        dict(config.floors).get("positive", MIN_PHRASES),
        dict(config.floors).get("negative", MIN_PHRASES),
    )
    pages = {s.folder: read_page(s.folder / SKILL_FILE, s.block) for s in scope.chosen}
    for skill in scope.chosen:
        page = pages[skill.folder]
        for problem in (
            *check_fixture(skill, names, floors, mask),
            *check_skill_file(skill, page, strict=strict),
            *check_references(page, names),
        ):
            yield skill, problem
        if skill.folder in scope.hidden:
            used = workspace.show_path(catalog.skills[skill.id].folder)
            message = f"{used} has the same name, and is used instead"
            yield skill, Problem("skill_hidden", page.path, 1, message)

    # A skill given by its path stands in for its namesake in the catalog.
    given = {} if scope.is_whole_catalog else {skill.id: skill for skill in scope.chosen}
    rivals = list((catalog.skills | given).values())
    yield from (pair for pair in shared_positives(rivals) if pair[0].folder in pages)
    for skill, rival, share in overlapping_descriptions(rivals):
        if skill.folder in pages:
            message = f"the description shares {share:.0%} of its words with that of {rival.id}"
            yield skill, pages[skill.folder].problem("description_overlap", "description", message)

    if scope.is_whole_catalog:
        agents = read_agents(catalog.root, workspace.root)
        yield from ((None, problem) for problem in (*scope.unopened, *check_agents(agents, names)))
        if agents:
            referenced = referenced_words([*agents, *pages.values()])
            for skill in catalog.skills.values():
                if skill.id not in referenced:
                    path, message = skill.folder / SKILL_FILE, "no agent or skill refers to it"
                    yield skill, Problem("skill_unreferenced", path, 1, message)
