"""A train and validation split that holds as a fixture grows.

New phrases go last in their list, so dealing each list out in order moves no earlier phrase and
gives both labels the same share. A hash of each phrase could leave a side of a 3+3 fixture empty.
"""

from collections import Counter
from collections.abc import Sequence

from authoring.exchange.rows import Row
from miner.text.keys import keys_of
from miner.text.similar import Similarity


def split_rows(rows: Sequence[Row], share: float, similarity: Similarity) -> dict[str, list[Row]]:
    """`share` goes to validation. Similar phrases follow the one that was dealt first."""
    keys = keys_of([row.query for row in rows])
    dealt = Counter[bool]()
    turns: dict[int, int] = {}  # of the rows that are unlike the earlier ones of their label
    groups: list[set[int]] = []
    for index, row in enumerate(rows):
        alike = {other for other in range(index) if similarity.similar(keys[index], keys[other])}
        if all(rows[other].should_trigger != row.should_trigger for other in alike):
            turns[index] = dealt[row.should_trigger]
            dealt[row.should_trigger] += 1
        joined = {index}.union(*(group for group in groups if group & alike))
        groups = [*(group for group in groups if not group & alike), joined]

    held_out: set[int] = set()
    for group in groups:
        turn = min(turns[index] for index in group if index in turns)
        if int((turn + 1) * share + 0.5) > int(turn * share + 0.5):
            held_out |= group
    return {
        "train": [row for index, row in enumerate(rows) if index not in held_out],
        "validation": [row for index, row in enumerate(rows) if index in held_out],
    }
