"""Other cores for transcripts, which Python reads on one.

Helper processes fill the cache from the last file backwards while the run reads forwards. They
report nothing: whatever they did not finish, or failed at, the run reads itself.
"""

import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from miner.logs.discover import LogFile
from miner.query import ReadOptions
from miner.store.cache import Cache
from miner.store.database import connect
from miner.store.ingest import Ingester

WORTH_A_HELPER = 100 * 2**20  # bytes that take about as long to read as a process takes to start


@contextmanager
def reading_ahead(
    files: Sequence[LogFile], cache: Cache, options: ReadOptions, cores: int
) -> Iterator[None]:
    helpers = min(cores - 1, len(files), sum(file.size for file in files) // WORTH_A_HELPER)
    with ExitStack() as stack:
        for number in range(helpers):
            with suppress(OSError), tempfile.TemporaryFile(dir=cache.folder) as job:
                pickle.dump((files[::-1][number::helpers], cache, options), job)
                job.seek(0)
                # -P: a `miner` folder in the user's project must not be imported.
                command = [sys.executable, "-P", "-m", __name__]
                quiet = subprocess.DEVNULL
                helper = subprocess.Popen(command, stdin=job, stdout=quiet, stderr=quiet)
                stack.enter_context(helper)
                stack.callback(helper.terminate)
        yield


def _help() -> None:
    # Exit by unwinding, so that drafts and scratch folders are removed.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    files, cache, options = pickle.load(sys.stdin.buffer)
    ingester = Ingester(connect(cache.folder), cache, options)
    for file in files:
        if ingester.has_met(file):
            break  # the run has come this far
        ingester.ingest(file)


if __name__ == "__main__":
    _help()
