"""Running git, which need not be installed."""

import os
import subprocess
from pathlib import Path

_TIMEOUT_SECONDS = 10


def git_output(folder: str | Path, *arguments: str) -> bytes | None:
    """What the command prints, or None if it fails."""
    # Git hooks set these variables, which would make git treat `folder` as the repository's root.
    variables = {k: v for k, v in os.environ.items() if k not in ("GIT_DIR", "GIT_WORK_TREE")}
    command = ["git", *arguments]
    try:
        return subprocess.run(
            command,
            cwd=folder,
            env=variables,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
            check=True,
        ).stdout
    except (OSError, subprocess.SubprocessError):
        return None
