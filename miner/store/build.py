"""The cold path: roll the requests up, key them and cluster them."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from miner.evidence.clusters import leader_rows
from miner.evidence.tables import Clusters, Rows, Shared, Weekly, key_ids
from miner.evidence.texts import Texts
from miner.query import LogQuery, Progress
from miner.store.requests import RequestStore
from miner.store.rollup import Rollup
from miner.store.snapshot import Originals, Snapshot, Summary
from miner.text.keys import keys_of
from miner.text.similar import Similarity


def build_snapshot(store: RequestStore, query: LogQuery, progress: Progress) -> Snapshot:
    progress("Counting requests", None)
    rollup = Rollup(store, query)
    columns = rollup.rows()
    phrases = columns.pop("phrase").tolist()
    progress(f"Clustering {len(phrases):,} phrases", None)
    # DuckDB answers the remaining questions on one core while Python works on another.
    with ThreadPoolExecutor(1) as thread:
        rest = thread.submit(_summarise, store, rollup, is_empty=not phrases)
        keys = keys_of(phrases)
        leader = leader_rows(
            keys, columns["route"], Similarity(query.similarity, query.skill_names)
        )
        summary, weekly, shared, originals = rest.result()
    leaders, cluster = np.unique(leader, return_inverse=True)
    requests = np.bincount(cluster, columns["requests"], len(leaders)).astype(np.int64)
    return Snapshot(
        summary,
        Rows(Texts.of(phrases), Texts.of(keys), key_ids(keys), cluster=cluster, **columns),
        Clusters(leaders, columns["route"][leaders], requests),
        weekly,
        shared,
        originals,
    )


def _summarise(
    store: RequestStore, rollup: Rollup, *, is_empty: bool
) -> tuple[Summary, Weekly, Shared, Originals]:
    summary = Summary(
        routes=rollup.routes,
        logged_routes=rollup.logged_routes,
        personas=rollup.personas(),
        sources=store.sources(),
        has_users=rollup.has_users(),
        has_repeats=store.has_repeats,
        why_empty=store.why_empty() if is_empty else None,
    )
    return summary, Weekly(**rollup.weekly()), Shared(**rollup.shared()), rollup.originals()
