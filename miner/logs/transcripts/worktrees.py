"""Where else a project is checked out. A conversation held there is about the same project."""

import os
from pathlib import Path

from miner.git_output import git_output


def worktrees_of(project: str) -> tuple[str, ...]:
    """Real paths. Of a sub-folder, the same one in each: the rest may hold other projects."""
    below = _git(project, "rev-parse", "--show-prefix").removesuffix("\n")
    lines = _git(project, "worktree", "list", "--porcelain").split("\n")
    tops = (line.removeprefix("worktree ") for line in lines if line.startswith("worktree "))
    return tuple(sorted({os.path.realpath(Path(top, below)) for top in tops} - {project}))


def _git(folder: str, *arguments: str) -> str:
    """Empty without git, or outside a repository."""
    return os.fsdecode(git_output(folder, *arguments) or b"")
