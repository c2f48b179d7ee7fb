"""Which format a file has, judged by its content."""

from miner.errors import UnreadableError
from miner.logs.adapter import Adapter
from miner.logs.content import Content
from miner.logs.obs import OBS, OBS_JSON
from miner.logs.tables.formats import TABLES
from miner.logs.telemetry.formats import TELEMETRY
from miner.logs.transcripts.formats import TRANSCRIPTS

# The first to recognise a file reads it.
ADAPTERS: tuple[Adapter, ...] = (*TRANSCRIPTS, *TELEMETRY, OBS_JSON, OBS, *TABLES)


def recognise(content: Content) -> Adapter:
    for adapter in ADAPTERS:
        if adapter.recognises(content):
            return adapter
    if content.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise UnreadableError("a workbook or a zip archive. Save it as CSV, or unpack it")
    if content.head[257:262] == b"ustar":
        raise UnreadableError("a tar archive. Unpack it, and point --logs at the folder")
    raise UnreadableError(
        "not a log in a known format. Point --logs at JSON Lines, JSON, CSV, TSV or Parquet "
        "files, agent transcripts or telemetry"
    )


def adapter_named(name: str) -> Adapter:
    return next(adapter for adapter in ADAPTERS if adapter.name == name)
