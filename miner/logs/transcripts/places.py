"""Finding an agent's own transcripts. Only `--from` looks there."""

from pathlib import Path

from miner.agents import AGENTS
from miner.errors import NoLogsError


def agent_logs(name: str) -> list[Path]:
    agent = AGENTS[name]
    home = agent.data_home or agent.home
    folder = home.path / agent.transcript_folder
    files = _matches(folder, agent.transcripts) or _matches(folder, agent.older_transcripts)
    if not files:
        raise NoLogsError(
            f"no {name} transcripts. If they are kept elsewhere, "
            f"set {home.variable} or pass --logs PATH.",
            folder,
        )
    return sorted(f for f in files if f.suffix != ".zst" or f.with_suffix("") not in files)


def _matches(folder: Path, patterns: tuple[str, ...]) -> set[Path]:
    return {file for pattern in patterns for file in folder.glob(pattern) if file.is_file()}
