"""Fits the ranking's weights to labelled logs, by the likelihood of their true labels."""

from collections import Counter

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from miner.ranking import model

MAX_CLUSTERS = 1500  # per log
RIVALS = 12  # routes kept per cluster, including the true one
PENALTY = 1e-4


def training_set(log, beliefs):
    """The features as an array of [cluster, route, feature], with the true route first."""
    indexes = np.arange(0, len(beliefs.clusters.id), 1 + len(beliefs.clusters.id) // MAX_CLUSTERS)
    truth = np.array([beliefs.column[log.truths[key]] for key in beliefs.clusters.key[indexes]])
    shape = beliefs.logits.shape
    values = np.stack([np.broadcast_to(f, shape)[indexes] for f in beliefs.features.values()], -1)
    order = beliefs.typical[indexes] + 100 * beliefs.features["route"][indexes]
    order[:, 0] = 1000
    order[np.arange(len(indexes)), truth] = 2000
    return np.take_along_axis(values, np.argsort(-order)[:, :RIVALS, None], 1)


def fitted(sets, names):
    """The fitted weights by name. `sets` holds pairs of (log, training set).

    Each family of logs has weight 1 in total, and its simulated agent log has weight 1/2.
    """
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
        gradient = shares @ (expected - values[:, 0]) + 2 * PENALTY * weights
        return PENALTY * weights @ weights - shares @ chances[:, 0], gradient

    # Every feature is evidence for its route, so a negative weight could only be overfitting.
    best = minimize(loss, np.zeros(len(names)), jac=True, bounds=[(0, None)] * len(names))
    return dict(zip(names, best.x.round(2), strict=True))


def use(weights):
    model.WEIGHTS.update({name: (weight, weight) for name, weight in weights.items()})
