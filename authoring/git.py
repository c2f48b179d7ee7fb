"""Queries to git. Without git, or outside a repository, they return None or an empty result."""

import getpass
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from authoring.files import BOM, FileError, split_lines
from miner.git_output import git_output

# `=======` is not matched, because it also underlines a Markdown heading.
_MARKER = re.compile(r"([<|>])\1{6,}(?:[ \r\n]|$)")
_LINES = r"(?:(?![<|=>]{7}).*\n)*"
_HUNK = re.compile(
    rf"^<{{7,}}.*\n({_LINES})(?:\|{{7,}}.*\n({_LINES}))?={{7,}}.*\n({_LINES})>{{7,}}.*\n?",
    re.MULTILINE,
)
_IN_PROGRESS_REFS = ("MERGE_HEAD", "REBASE_HEAD", "CHERRY_PICK_HEAD")


def git(folder: Path, *words: str) -> str | None:
    """Run git in `folder` and return its output, or None if it fails."""
    output = git_output(folder, *words)
    return None if output is None else output.decode(errors="replace")


def user_name(folder: Path) -> str:
    """The name to record with a decision: TRIGMINE_USER, else git's user, else the login."""
    if (
        name := os.environ.get("TRIGMINE_USER")
        or (git(folder, "config", "user.name") or "").strip()
    ):
        return name
    try:
        return getpass.getuser()
    except (OSError, KeyError):  # a container's user need not have a name
        return "unknown"


def stored_text(path: Path, revision: str) -> str | None:
    """The file's text in a commit such as HEAD, or in a stage of the index such as `:1`."""
    return git(path.parent, "cat-file", "blob", f"{revision}:./{path.name}")


def marker_line(lines: Sequence[str]) -> int | None:
    """The number of the first line that is a merge conflict marker, or None."""
    return next((n for n, line in enumerate(lines, 1) if _MARKER.match(line.lstrip(BOM))), None)


def is_conflict_marker(line: str) -> bool:
    return line.startswith(("<<<<<<<", "|||||||", "=======", ">>>>>>>"))


@dataclass(frozen=True, slots=True)
class ConflictSides:
    """Each branch's version of a conflicted file, including the parts that git merged cleanly."""

    ours: str
    theirs: str
    base: str | None  # empty if both branches created the file, and None if it is not known
    changed_by_both: frozenset[str]  # the base's lines that neither branch kept, stripped


def conflict_sides(text: str, path: Path) -> ConflictSides | None:
    """Split a conflicted file into its sides. None if it has no conflict, or an incomplete one."""
    bom, body = BOM * text.startswith(BOM), text.removeprefix(BOM)

    def side(group: int) -> str:
        return bom + _HUNK.sub(lambda hunk: hunk[group] or "", body)

    ours, theirs = side(1), side(3)
    if ours == text or marker_line(split_lines(ours + theirs)):
        return None
    if all(hunk[2] is not None for hunk in _HUNK.finditer(body)):
        return ConflictSides(ours, theirs, side(2), _lines(side(2)) - _lines(ours) - _lines(theirs))
    # git's default conflict style omits the base, but the index has it until `git add`.
    base, *staged = (stored_text(path, f":{number}") for number in (1, 2, 3))
    if None in staged:
        return ConflictSides(ours, theirs, None, frozenset())
    return ConflictSides(ours, theirs, base or "", _lines(base).difference(*map(_lines, staged)))


def _lines(text: str | None) -> frozenset[str]:
    return frozenset(line.strip() for line in split_lines(text or ""))


def is_merging(folder: Path) -> bool:
    """Whether a merge, rebase or cherry-pick is waiting for its conflicts to be resolved."""
    return bool(git(folder, "ls-files", "--unmerged", ":/")) or any(
        git(folder, "rev-parse", "--quiet", "--verify", name) for name in _IN_PROGRESS_REFS
    )


def stage(path: Path) -> None:
    git(path.parent, "--literal-pathspecs", "add", "--", path.name)


def ignored(folder: Path, paths: Sequence[Path]) -> set[Path]:
    """Those of `paths`, all below `folder`, that git ignores."""
    names = (str(path.relative_to(folder)) for path in paths)
    found = git(folder, "-c", "core.quotePath=false", "check-ignore", "--", *names)
    return {folder / name for name in (found or "").splitlines()}


def changed_files(folder: Path) -> set[Path]:
    """The real paths of the files below `folder` that differ from the last commit."""
    words = ("diff", "--name-only", "--relative", "--no-ext-diff", "-z", "HEAD")
    names = (git(folder, "--no-optional-locks", *words) or "").split("\0")
    return {(folder / name).resolve() for name in names if name}


def commit_of(folder: Path, revision: str) -> str | None:
    """The id of the commit that `revision` names."""
    found = git(folder, "rev-parse", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    return found.strip() if found else None


def files_at(folder: Path, commit: str) -> dict[Path, bytes | None]:
    """The files below `folder` that differ from a commit, as they were there; None if added since.

    Files that git does not track, links and submodules are left out.
    """
    words = ("diff", "--raw", "--relative", "--no-ext-diff", "--no-renames", "--no-abbrev", "-z")
    if (listing := git_output(folder, "--no-optional-locks", *words, commit, "--")) is None:
        raise FileError(f"git could not compare it with {commit}. Try `git diff` there.", folder)
    fields, files = list(map(os.fsdecode, listing.split(b"\0"))), dict[Path, bytes | None]()
    for change, name in zip(fields[:-1:2], fields[1::2], strict=True):
        mode, mode_now, blob, *_ = change.removeprefix(":").split()
        if not {mode, mode_now} <= {"000000", "100644", "100755"}:
            continue
        if mode == "000000":
            files[folder / name] = None
        else:
            if (content := git_output(folder, "cat-file", "blob", blob)) is None:
                raise FileError(
                    f"git cannot read it at {commit}. Fetch that commit.", folder / name
                )
            files[folder / name] = content
    return files


def untracked_files(folder: Path) -> set[Path]:
    """The files below `folder` that git neither tracks nor ignores."""
    names = (git(folder, "ls-files", "--others", "--exclude-standard", "-z") or "").split("\0")
    return {folder / name for name in names if name}


def repository_of(folder: Path) -> Path:
    """The top folder of the repository that holds `folder`."""
    return (folder / (git(folder, "rev-parse", "--show-cdup") or "").strip()).resolve()
