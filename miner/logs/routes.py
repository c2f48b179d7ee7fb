"""From a route as a log spells it to the skills that it names."""

from miner.logs.adapter import ROUTE_SEPARATOR
from miner.text.lines import one_line


class RouteNames:
    def skills_in(self, logged: str) -> list[str]:
        names = {_without_version(one_line(name)) for name in logged.split(ROUTE_SEPARATOR)}
        return sorted(names - {""})


def _without_version(name: str) -> str:
    # A leading @ is a scope, as in @acme/pdf.
    return name[:1] + name[1:].partition("@")[0].rstrip()
