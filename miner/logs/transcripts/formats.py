"""The adapters of this package, in the order in which they are tried."""

from miner.logs.adapter import Adapter
from miner.logs.transcripts.claude import CLAUDE
from miner.logs.transcripts.codex import CODEX
from miner.logs.transcripts.copilot import COPILOT
from miner.logs.transcripts.gemini import GEMINI
from miner.logs.transcripts.opencode import OPENCODE

# OpenCode comes first: its files are not lines, so looking for lines in them is wasted work.
TRANSCRIPTS: tuple[Adapter, ...] = (OPENCODE, GEMINI, CLAUDE, CODEX, COPILOT)
