"""Running git, which need not be installed."""

import os
import subprocess
from pathlib import Path

_SECONDS = 10


def git_output(folder: str | Path, *words: str) -> bytes | None:
    """What the command prints, or None if it fails."""
    # In a hook, these would make git take the folder for the top of the repository.
    variables = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE")}
    command = ["git", *words]
    try:
        return subprocess.run(
            command, cwd=folder, env=variables, capture_output=True, timeout=_SECONDS, check=True
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None
