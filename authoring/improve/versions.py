"""The two versions of a project that a trial compares. No file of the user's is changed."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from authoring.catalog.folders import FIXTURE_FILE, SKILL_FILE
from authoring.catalog.skills import Skill, load_skill, with_description_of, with_new_description
from authoring.config_file import read_config
from authoring.files import FileError, create_file, read_exact
from authoring.git import commit_of, files_at, repository_of, untracked_files
from authoring.state.record_files import STATE_FOLDER
from authoring.workspace import Workspace
from miner.drafts import temporary_folder
from miner.errors import TrigmineError

LOGS = "logs"  # what --against takes for the logged routes


@dataclass(frozen=True)
class Version:
    skills: Mapping[str, Skill]
    # The other files that differ from those on disk; None for one that is absent.
    files: Mapping[Path, bytes | None] = field(default_factory=dict)
    router: str | None = None  # the one that its own trigmine.yaml names, if that file differs

    @property
    def all_files(self) -> dict[Path, bytes | None]:
        texts = ((skill.path, skill.candidate_text) for skill in self.skills.values())
        return {**self.files, **{path: text.encode() for path, text in texts if text}}

    def cut_to(self, lengths: Mapping[str, int]) -> "Version":
        skills = dict(self.skills)
        for name, length in lengths.items():
            if name in skills and len(skills[name].description) > length:
                with suppress(FileError):  # invalid frontmatter, which an agent skips anyway
                    cut = skills[name].description[:length].rstrip()
                    skills[name] = with_new_description(skills[name], cut)
        return replace(self, skills=skills)

    def text_of(self, skill: str) -> str | None:
        return self.skills[skill].listed_text if skill in self.skills else None


@dataclass(frozen=True)
class TriedChange:
    before: Version | None  # None for the logs
    after: Version
    against: str | None  # LOGS, a git revision, or None for a candidate description
    edited: tuple[str, ...]  # the skills whose descriptions differ, as far as that is known
    cut: Mapping[str, int] = field(default_factory=dict)  # the lengths at which skills were cut

    def texts(self, skill: str) -> tuple[str | None, str | None]:
        return self.before.text_of(skill) if self.before else None, self.after.text_of(skill)

    @property
    def is_only_descriptions(self) -> bool:
        """False if the router's rules may differ too, as they may from the logs."""
        return self.before is not None and all(
            path.name in (SKILL_FILE, FIXTURE_FILE.name) or STATE_FOLDER.name in path.parts
            for path in self.before.files
        )

    @property
    def is_past_the_cut(self) -> bool:
        """Whether a candidate differs from the current description only where nobody sees it."""
        is_same = all(old == new for old, new in map(self.texts, self.edited))
        return self.against is None and is_same

    def as_listed(self, workspace: Workspace) -> "TriedChange":
        """With each description cut where an agent's newest listing in the logs cut it."""
        lengths: dict[str, int] = {}
        for listing in workspace.traffic().activity.newest_listings():
            for name, skill in workspace.catalog.skills.items():
                if listing.visibility(name, skill.description) == "cut":
                    shown = listing.entries[name].description
                    lengths.setdefault(name, len(shown.removesuffix("…").removesuffix("...")))
        before = self.before and self.before.cut_to(lengths)
        return replace(self, before=before, after=self.after.cut_to(lengths), cut=lengths)


def candidate_change(workspace: Workspace, skill: Skill, description: str) -> TriedChange:
    skills = workspace.catalog.skills
    candidate = {**skills, skill.id: with_new_description(skill, description)}
    return TriedChange(Version(skills), Version(candidate), None, (skill.id,))


def change_since(workspace: Workspace, revision: str) -> TriedChange:
    """From a git revision to the files as they are. Installed skills are the same in both."""
    if (commit := commit_of(workspace.root, revision)) is None:
        raise TrigmineError(
            f"git knows no revision {revision!r} in {workspace.root}. Name a commit, branch or tag "
            f"there, or compare with the logged routes: --against {LOGS}"
        )
    # The whole repository, since the skills may lie outside the folder of trigmine.yaml.
    now, top = workspace.catalog.skills, repository_of(workspace.root)
    new_skills = {skill.path.resolve() for skill in now.values()} & untracked_files(top)
    files = dict.fromkeys(new_skills) | files_at(top, commit)
    then = {name: old for name, skill in now.items() if (old := _at(skill, files))}
    homes = {skill.folder.resolve().parent for skill in now.values()}
    for path, content in files.items():
        is_deleted = path.name == SKILL_FILE and path.parent.parent in homes and not path.exists()
        if content and is_deleted:
            copy = _temporary_copy(Path(path.parent.name, path.name), content)
            then.setdefault(path.parent.name, load_skill(copy.parent, workspace.mask))
    router = None
    if (config := workspace.settings.path) and (content := files.get(config.resolve())):
        router = next(iter(read_config(_temporary_copy(Path(config.name), content)).router), None)
    before, after = Version(then, files, router), Version(now)
    edited = (name for name in sorted({*then, *now}) if before.text_of(name) != after.text_of(name))
    return TriedChange(before, after, revision, tuple(edited))


def change_from_logs(workspace: Workspace) -> TriedChange:
    from authoring.routers.replay import changed_skills
    from authoring.state.baseline_file import default_baseline

    edited = changed_skills(workspace, default_baseline(workspace).descriptions)
    return TriedChange(None, Version(workspace.catalog.skills), LOGS, tuple(s.id for s in edited))


def _at(skill: Skill, files: Mapping[Path, bytes | None]) -> Skill | None:
    """The skill as `files` have it, or None if they lack it."""
    if (path := skill.path.resolve()) not in files:
        return skill
    if (content := files[path]) is None:
        return None
    text, _ = read_exact(_temporary_copy(Path(path.name), content))
    return replace(with_description_of(skill, text), candidate_text=text)


def _temporary_copy(name: Path, content: bytes) -> Path:
    create_file(path := temporary_folder() / name, content)
    return path
