"""A live router's answers, in a form that can be compared with the logs."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

from authoring.routers.answers import RouterAnswer, RouterError
from authoring.workspace import Workspace
from miner.records import Decision


def decisions_as_logged(
    answers: Mapping[str, RouterAnswer], workspace: Workspace
) -> dict[str, Decision]:
    """The decision on each phrase that has one, with skills named as in the logs."""
    from miner.store.rollup import skills_by_spelling

    decided = {phrase: answer.decision for phrase, answer in answers.items() if answer.decision}
    spellings = {name for decision in decided.values() for name in decision.skills}
    names = skills_by_spelling(spellings, workspace.traffic().store.query)
    return {
        phrase: replace(one, skills=tuple(name for given in one.skills for name in names[given]))
        for phrase, one in decided.items()
    }


def errors_in(answers: Mapping[str, RouterAnswer]) -> dict[str, int]:
    """The number of phrases without a decision, by cause, the commonest first."""
    causes = (answer.error or "no answer" for answer in answers.values() if not answer.decision)
    return dict(Counter(causes).most_common())


def require_a_decision(answers: Mapping[str, RouterAnswer]) -> None:
    if answers and not any(answer.decision for answer in answers.values()):
        cause = next(iter(errors_in(answers)))
        raise RouterError(f"The router answered no phrase: {cause}. Check it.")
