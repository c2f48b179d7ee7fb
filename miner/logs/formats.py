"""Which format a file has, judged by its content."""

import re
from pkgutil import resolve_name

from miner.agents import AGENTS
from miner.errors import NotALogError, UnreadableError
from miner.logs.adapter import Adapter
from miner.logs.content import Content
from miner.logs.obs import OBS, OBS_JSON
from miner.logs.tables.delimited import CSV, TSV
from miner.logs.tables.json_rows import JSON, JSON_LINES
from miner.logs.tables.parquet import PARQUET
from miner.logs.telemetry.chatbots import CHATBOTS
from miner.logs.telemetry.langfuse import LANGFUSE
from miner.logs.telemetry.logcli import LOGCLI, LOGCLI_OBS
from miner.logs.telemetry.otlp import OTLP
from miner.logs.transcripts.unread import refuse_unread_transcript

_RASA_EXAMPLES = re.compile(rb"(?m)^nlu:\s*\n(?:\s*#.*\n)*\s*- (?:intent|synonym|regex|lookup):")
_AGENTS_IN_ORDER = sorted(AGENTS.values(), key=lambda agent: -agent.reader_priority)
# Order matters: a file is read by the first adapter that recognises it.
ADAPTERS: tuple[Adapter, ...] = (
    *(resolve_name(agent.reader) for agent in _AGENTS_IN_ORDER),
    *(OTLP, LOGCLI_OBS, LOGCLI, LANGFUSE),
    *(OBS_JSON, OBS),
    *CHATBOTS,
    *(PARQUET, JSON, JSON_LINES, TSV, CSV),
)


def recognise(content: Content) -> Adapter:
    refuse_unread_transcript(content)
    if not content.is_json and _RASA_EXAMPLES.search(content.head):
        raise NotALogError(
            "Rasa's training examples, which record no routing. To make tests of them, run "
            "`trigmine import SKILL FILE`"
        )
    for adapter in ADAPTERS:
        if adapter.recognises(content):
            return adapter
    if content.head.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise UnreadableError("a workbook or a zip archive. Save it as CSV, or unpack it")
    if content.head[257:262] == b"ustar":
        raise UnreadableError("a tar archive. Unpack it, and point --logs at the folder")
    has_log_suffix = {".jsonl", ".ndjson", ".parquet"} & {*content.original.suffixes}
    raise (UnreadableError if has_log_suffix else NotALogError)(
        "not a log in a known format. Point --logs at JSON Lines, JSON, CSV, TSV or Parquet "
        "files, agent transcripts or telemetry"
    )


def adapter_named(name: str) -> Adapter:
    return next(adapter for adapter in ADAPTERS if adapter.name == name)
