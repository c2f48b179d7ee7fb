"""Where else a project is checked out. A conversation held there is about the same project."""

import os
import subprocess
from pathlib import Path


def worktrees_of(project: str) -> tuple[str, ...]:
    """Real paths. Of a sub-folder, the same one in each: the rest may hold other projects."""
    below = _git(project, "rev-parse", "--show-prefix").removesuffix("\n")
    lines = _git(project, "worktree", "list", "--porcelain").split("\n")
    tops = (line.removeprefix("worktree ") for line in lines if line.startswith("worktree "))
    return tuple(sorted({os.path.realpath(Path(top, below)) for top in tops} - {project}))


def _git(folder: str, *arguments: str) -> str:
    """Empty without git, or outside a repository."""
    # In a hook, these would make git take the folder for the top of the repository.
    variables = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE")}
    command = ["git", "-C", folder, *arguments]
    try:
        done = subprocess.run(command, env=variables, capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError):
        return ""
    return os.fsdecode(done.stdout)
