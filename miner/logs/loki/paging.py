"""Every entry of a window exactly once, within whatever limits the server turns out to have."""

from collections.abc import Iterator

from miner.logs.loki.client import Client, Entry, PageTooLargeError, WindowTooLongError
from miner.store.window import DAY_NS

# Loki's defaults are 5,000 entries, and 30 days and an hour.
_USUAL_LIMIT = 5000
_USUAL_SPAN_NS = 30 * DAY_NS
_LARGEST_LIMIT = 16 * _USUAL_LIMIT
_SHORTEST_SPAN_NS = 60 * 10**9


def pages(client: Client, start: int, end: int) -> Iterator[tuple[list[Entry], int]]:
    """Each page's entries, and the time up to which everything has now been given."""
    limit, span, may_grow = _USUAL_LIMIT, _USUAL_SPAN_NS, True
    while start < end:
        stop = min(end, start + span)
        try:
            entries = client.page(start, stop, limit)
        except WindowTooLongError:
            span = (stop - start) // 2
            if span < _SHORTEST_SPAN_NS:
                raise
            continue
        except PageTooLargeError as error:
            limit = error.allowed if error.allowed and error.allowed < limit else limit // 2
            may_grow = False
            if not limit:
                raise
            continue
        if len(entries) < limit:
            start = stop
            yield entries, start
        elif entries[-1].time > start:
            # The page may end among entries with one timestamp, so the next page gives all of them.
            start = entries[-1].time
            yield [entry for entry in entries if entry.time < start], start
        elif may_grow and limit < _LARGEST_LIMIT:
            limit *= 2
        else:
            raise client.error(
                f"at least {limit:,} lines share the timestamp {start}, which fills a page, so "
                "some could be lost. Narrow --query, or raise max_entries_limit_per_query"
            )
