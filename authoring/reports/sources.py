"""The `logs` report. Each log row is a request, adds to one, or is left out with a reason."""

import difflib
from dataclasses import asdict, dataclass, replace

from authoring.json_output import Json, with_schema
from authoring.workspace import Workspace
from miner.records import Source
from miner.window import day_name


@dataclass(frozen=True, slots=True)
class UnknownRoute:
    route: str
    requests: int
    nearest: str | None  # the skill with the closest name, of which the route may be an alias


@dataclass(frozen=True, slots=True)
class LogReport:
    sources: tuple[Source, ...]
    requests: int
    left_out: dict[str, int]
    unknown_routes: tuple[UnknownRoute, ...]  # routes not in the catalog, most requests first

    @property
    def rows(self) -> int:
        return sum(source.rows for source in self.sources)

    @property
    def used(self) -> int:
        return sum(source.used for source in self.sources)

    @property
    def request_rows(self) -> int:
        return sum(source.request_rows for source in self.sources)

    def to_dict(self) -> Json:
        return with_schema(
            {
                "rows": self.rows,
                "requests": self.requests,
                "used": self.used,
                "left_out": self.left_out,
                "sources": list(map(_source_json, self.sources)),
                "unknown_routes": list(map(asdict, self.unknown_routes)),
            }
        )


def build_log_report(workspace: Workspace) -> LogReport:
    traffic, skills = workspace.traffic(), workspace.skill_names
    requests = traffic.requests_by_route()
    unknown = [
        UnknownRoute(
            route,
            requests[route],
            next(iter(difflib.get_close_matches(route, skills, n=1)), None),
        )
        for route in traffic.routes
        if route is not None and route not in skills
    ]
    return LogReport(
        tuple(replace(s, path=workspace.show_path(s.path)) for s in traffic.sources),
        traffic.requests,
        traffic.left_out,
        tuple(sorted((r for r in unknown if r.requests), key=lambda route: -route.requests)),
    )


def _source_json(source: Source) -> Json:
    return {
        "path": source.path,
        "format": source.format,
        "mapping": source.mapping,
        "first_day": day_name(source.first_time) if source.first_time else None,
        "last_day": day_name(source.last_time) if source.last_time else None,
        "rows": source.rows,
        "requests": source.requests,
        "request_rows": source.request_rows,
        "used": source.used,
        "left_out": source.left_out,
        "first_bad_line": source.first_bad_line,
        "problem": source.problem,
        "incomplete": source.is_incomplete,
    }
