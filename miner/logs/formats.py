"""Which format a file has, judged by its content."""

from miner.errors import UnreadableError
from miner.logs.adapter import Adapter
from miner.logs.content import Content
from miner.logs.obs import OBS
from miner.logs.tables.formats import TABLES
from miner.logs.telemetry.formats import TELEMETRY
from miner.logs.transcripts.formats import TRANSCRIPTS

# The first to recognise a file reads it.
ADAPTERS: tuple[Adapter, ...] = (*TRANSCRIPTS, *TELEMETRY, OBS, *TABLES)


def recognise(content: Content) -> Adapter:
    for adapter in ADAPTERS:
        if adapter.recognises(content):
            return adapter
    raise UnreadableError(
        'not an OBS routing log: no line has "kind": "cuo.routing_decision". '
        "Point --logs at the router's JSON Lines files"
    )


def adapter_named(name: str) -> Adapter:
    return next(adapter for adapter in ADAPTERS if adapter.name == name)
