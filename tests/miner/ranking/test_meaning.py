import numpy as np

from miner.ranking.meaning import Lens, route_sums, typicality


def test_the_lens_plays_down_what_varies_within_a_route():
    # The first axis tells the routes apart; the second, though longer, varies within each.
    raw = np.zeros((4, 16), np.float32)
    raw[:, :2] = [[1, 2], [1, -2], [-1, 2], [-1, -2]]
    assert raw[0] @ raw[1] < raw[0] @ raw[2]
    focused = Lens.from_log(raw, np.array([1, 1, 2, 2]), np.ones(4)).focus(raw)
    assert focused[0] @ focused[1] > focused[0] @ focused[2]


def test_a_cluster_does_not_make_itself_typical_of_its_route():
    vectors = np.eye(3, dtype=np.float32)[[0, 0, 1, 2]]
    route, weight = np.array([1, 1, 1, 2]), np.array([1, 1, 0.5, 0.3])
    found = typicality(vectors, route, weight, route_sums(vectors, route, weight, 3))
    np.testing.assert_allclose(found[range(4), route], [0.894, 0.894, 0, 0], atol=0.001)
