"""Fits the ranking's weights to labelled logs, by the likelihood of their true labels."""

from collections import Counter

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from miner.ranking import model

MOST_CLUSTERS = 1500  # of one log
RIVALS = 12  # routes that a label is held against
PENALTY = 1e-4


def training_set(log, beliefs):
    """Cluster by route by feature, with the true route first."""
    places = np.arange(0, len(beliefs.clusters.id), 1 + len(beliefs.clusters.id) // MOST_CLUSTERS)
    truth = np.array([beliefs.column[log.truths[key]] for key in beliefs.clusters.key[places]])
    shape = beliefs.logits.shape
    values = np.stack([np.broadcast_to(f, shape)[places] for f in beliefs.features.values()], -1)
    order = beliefs.typical[places] + 100 * beliefs.features["route"][places]
    order[:, 0] = 1000
    order[np.arange(len(places)), truth] = 2000
    return np.take_along_axis(values, np.argsort(-order)[:, :RIVALS, None], 1)


def fitted(sets, names):
    """`sets` holds (log, training set). Each family counts once, and its simulation half."""
    logs_in = Counter(log.group for log, _ in sets)
    values = np.concatenate([values for _, values in sets]).astype(np.float64)
    shares = np.concatenate(
        [
            np.full(len(v), 1 / len(v) / logs_in[log.group] / (1 + log.is_simulated))
            for log, v in sets
        ]
    )
    shares /= shares.sum()

    def loss(weights):
        chances = log_softmax(values @ weights, axis=1)
        expected = np.einsum("nr,nrf->nf", np.exp(chances), values)
        slope = shares @ (expected - values[:, 0]) + 2 * PENALTY * weights
        return PENALTY * weights @ weights - shares @ chances[:, 0], slope

    # Every feature speaks for its route, so a negative weight could only fit one set's quirks.
    best = minimize(loss, np.zeros(len(names)), jac=True, bounds=[(0, None)] * len(names))
    return dict(zip(names, best.x.round(2), strict=True))


def use(weights):
    model.WEIGHTS.update({name: (weight, weight) for name, weight in weights.items()})
