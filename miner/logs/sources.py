"""Every file that a query reads: its paths, its agents' usual folders, and what Loki returns."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from miner.logs.discover import LogFile, find_logs
from miner.query import LogQuery, Progress


def files_for(query: LogQuery, new_folder: Callable[[], Path], progress: Progress) -> list[LogFile]:
    places = list(query.paths)
    for agent in query.agents:
        from miner.logs.transcripts.places import agent_logs

        places += map(str, agent_logs(agent))
    if not query.loki:
        return find_logs(places)
    from miner.logs.loki import fetch

    files = find_logs(places) if places else []
    fetched = fetch(query.loki, query.since, query.until, new_folder(), progress)
    return [*files, replace(LogFile.at(fetched), label=fetched.name)]
