"""How much a language model's opinions count in the ranking."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from miner.ranking import model
from miner.ranking.beliefs import Beliefs
from miner.ranking.clusters import NO_ROUTE
from miner.ranking.likeness import Floats, Ints

_FULL_WEIGHT = 4.0  # log-odds for a sure opinion of a model that looks sound, before any answer
_PRIOR_SPREAD = 2.0
_WEIGHTS = np.linspace(0, 8, 33, dtype=np.float32)  # the values that are tried
_UNSURE = 0.5  # as a share of a sure opinion
_SOUND = 0.7  # a good model agrees with the ranking about this much more often than by chance
_MIN_WEIGHT = 1.0  # below this, the opinions are neither used nor shown


class Opinion(NamedTuple):
    """A language model's guess at where a request belongs. It is never a label."""

    skill: str | None  # None for no skill
    is_sure: bool


OpinionOn = Callable[[str], Opinion | None]  # takes the key of a cluster's leader


class Opinions:
    """The opinions on one log's clusters."""

    def __init__(self, beliefs: Beliefs, opinion_on: OpinionOn | None) -> None:
        self._beliefs = beliefs
        self.route = np.zeros(len(beliefs.clusters.id), np.int64)
        self.strength = np.zeros(len(self.route), np.float32)  # 0 where there is no opinion
        for index, key in enumerate(beliefs.clusters.key if opinion_on else ()):
            if opinion_on and (opinion := opinion_on(key)) and opinion.skill in beliefs.column:
                self.route[index] = beliefs.column[opinion.skill]
                self.strength[index] = 1 if opinion.is_sure else _UNSURE
        self._first_weight = _FULL_WEIGHT * self._agreement()

    def logits(self, indexes: Ints, weight: float) -> Floats:
        """What the opinions add to the logits of these clusters."""
        chosen = self.route[indexes, None] == np.arange(len(self._beliefs.routes))
        return np.asarray(chosen * (weight * self.strength[indexes, None]), np.float32)

    def weight(self, answers: Mapping[int, int]) -> float:
        """The likeliest weight, given the labels on record and these right routes by cluster."""
        labelled = self._beliefs.labelled | dict(answers)
        judged = np.array([index for index in labelled if self.strength[index]], np.int64)
        right = [labelled[index] for index in judged]
        tried = self._beliefs.untaught[judged] + _WEIGHTS[:, None, None] * self.logits(judged, 1)
        fit = np.log(model.chances(tried)[:, np.arange(len(judged)), right] + 1e-30).sum(axis=1)
        prior = -(((_WEIGHTS - self._first_weight) / _PRIOR_SPREAD) ** 2) / 2
        best = float(_WEIGHTS[(fit + prior).argmax()])
        return best if best >= _MIN_WEIGHT else 0.0

    def _agreement(self) -> float:
        """How far, from 0 to 1, the skills that the model names are the ranking's first choice.

        A model that names skills at random, always the same one, or none, gets 0. So it changes
        nothing until answers show that it is right.
        """
        named = np.flatnonzero(self.route != NO_ROUTE)
        if not len(named):
            return 0.0
        firsts = self._beliefs.untaught[named, 1:].argmax(axis=1) + 1
        shares = np.bincount(firsts, minlength=len(self._beliefs.routes)) / len(named)
        # In one skill's review most first choices are that skill, yet agreeing still counts.
        by_chance = np.clip(shares[self.route[named]].mean(), 1 / len(shares), 0.5)
        luck = 2 * np.sqrt(by_chance * (1 - by_chance) / len(named))  # two standard errors
        above = (firsts == self.route[named]).mean() - by_chance - luck
        return float(np.clip(above / (1 - by_chance) / _SOUND, 0, 1))
