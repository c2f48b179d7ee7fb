"""The adapters of this package, in the order in which they are tried."""

from miner.logs.adapter import Adapter
from miner.logs.telemetry.langfuse import LANGFUSE
from miner.logs.telemetry.logcli import LOGCLI, LOGCLI_OBS
from miner.logs.telemetry.otlp import OTLP

TELEMETRY: tuple[Adapter, ...] = (OTLP, LOGCLI_OBS, LOGCLI, LANGFUSE)
