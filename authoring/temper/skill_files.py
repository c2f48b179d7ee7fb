"""Which of a skill's files go into its export, which is made to be shared."""

import re
import tempfile
from collections.abc import Callable
from pathlib import Path

from authoring.catalog.folders import SKILL_FILE
from authoring.git import git
from authoring.temper.decisions import OWN_FOLDER
from authoring.wording import abbreviated_list

_TOOL_FOLDERS = {".git", ".venv", ".pytest_cache", "node_modules", "__pycache__"}
# Settings and credentials, whether or not anybody told git to ignore them.
_PRIVATE = re.compile(
    r"(?!.*\.(?:example|sample|template)$)"
    r"(?:\.env(?:rc|\..*)?|.*\.(?:env|pem|key|p12|pfx)|id_(?:rsa|dsa|ecdsa|ed25519))",
    re.IGNORECASE,
)
_HARMLESS_HIDDEN = re.compile(
    r"\.git(?:ignore|attributes|keep)|\..*-plugin|\..*\.(?:example|sample)"
)
_MAX_NAMES_SHOWN = 5


def files_to_copy(skill: Path, warn: Callable[[str], None]) -> dict[str, Path]:
    """The files to export, keyed by their path relative to the skill.

    Leaves out private files, the skill's `temper` folder and links that point outside the skill.
    """
    found = {
        path.relative_to(skill).as_posix(): path
        for path in sorted(skill.rglob("*"))
        if path.is_file() and path.resolve().is_relative_to(skill.resolve())
    }
    wanted = {
        name: path
        for name, path in found.items()
        if name.split("/")[0] not in (OWN_FOLDER, SKILL_FILE, SKILL_FILE.lower())
        and _TOOL_FOLDERS.isdisjoint(name.split("/"))
    }
    tracked, ignored = _git_files(skill), _ignored(skill)

    def is_private(name: str) -> bool:
        parts = name.split("/")
        is_hidden = any(p.startswith(".") and not _HARMLESS_HIDDEN.fullmatch(p) for p in parts)
        is_suspect = is_hidden or name in ignored or bool(_PRIVATE.fullmatch(parts[-1]))
        return is_suspect and name not in tracked

    # A link to a private file is private too.
    private = [
        name
        for name, path in wanted.items()
        if is_private(name) or is_private(path.resolve().relative_to(skill.resolve()).as_posix())
    ]
    if private:
        warn(
            f"Left out of the export, as hidden, private or ignored by git: "
            f"{abbreviated_list(private, _MAX_NAMES_SHOWN)}. "
            "Such a file is exported only if git tracks it."
        )
    return {name: path for name, path in wanted.items() if name not in private}


def _ignored(skill: Path) -> set[str]:
    options = ("--others", "--ignored", "--exclude-standard")
    ignored = _git_files(skill, *options)
    if ignored and SKILL_FILE not in ignored:
        return ignored
    # With no repository, or one that ignores the whole skill, use the skill's own .gitignore.
    with tempfile.TemporaryDirectory() as empty:
        git(skill, "init", "--quiet", "--bare", empty)
        return _git_files(skill, *options, repository=(f"--git-dir={empty}", "--work-tree=."))


def _git_files(skill: Path, *options: str, repository: tuple[str, ...] = ()) -> set[str]:
    names = git(skill, *repository, "ls-files", "-z", *options) or ""
    return set(filter(None, names.split("\0")))
