"""Helpers for inspecting mined traffic."""


def column(traffic, name):
    """A column of the store's table `phrases`, by route and then by use."""
    return [value for (value,) in traffic.store.ask(f"SELECT {name} FROM phrases ORDER BY row")]


def every_cluster(traffic):
    groups = "SELECT list(row ORDER BY row) FROM phrases GROUP BY cluster ORDER BY cluster"
    return traffic.describe([rows for (rows,) in traffic.store.ask(groups)])
