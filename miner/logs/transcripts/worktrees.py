"""Finds a project's other git worktrees. Conversations held there belong to the project too."""

import os
from pathlib import Path

from miner.git_output import git_output


def worktrees_of(project: str) -> tuple[str, ...]:
    """The real paths of the project in the repository's other worktrees.

    If the project is a sub-folder, returns that sub-folder of each worktree, since the rest may
    hold other projects.
    """
    subfolder = _git(project, "rev-parse", "--show-prefix").removesuffix("\n")
    lines = _git(project, "worktree", "list", "--porcelain").split("\n")
    roots = (line.removeprefix("worktree ") for line in lines if line.startswith("worktree "))
    return tuple(sorted({os.path.realpath(Path(root, subfolder)) for root in roots} - {project}))


def _git(folder: str, *arguments: str) -> str:
    """The command's output. Empty without git, or outside a repository."""
    return os.fsdecode(git_output(folder, *arguments) or b"")
