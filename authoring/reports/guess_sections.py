"""The whole report's tables that rest on the ranking. None of them counts misroutes."""

from dataclasses import astuple

from authoring.reports.model import GapReport
from authoring.reports.sections import TableColumn, TitledTable, request_in
from authoring.wording import percent
from miner.records import WorthChecking

NEARNESS_NAMES = ("near a test that agrees", "near one that disagrees", "far from any test")


def question(one: WorthChecking) -> str:
    """As in `Should this go to task-author? It went to no skill.`"""
    return f"Should this go to {one.guess or 'no skill'}? It went to {one.route or 'no skill'}."


def worth_checking_title(report: GapReport) -> str:
    return f"Worth checking: guesses by {report.ranking}, which `trigmine triage` asks about"


def worth_checking(report: GapReport) -> TitledTable:
    return TitledTable(
        worth_checking_title(report),
        [("phrase", "foreign"), ("question", "foreign")],
        [(request_in(one.phrase), question(one)) for one in report.worth_checking or ()],
    )


def estimates(report: GapReport) -> list[TitledTable]:
    return [_topics(report), _nearness(report)]


def _topics(report: GapReport) -> TitledTable:
    columns: list[TableColumn] = [("requests", "number"), ("words", "foreign")]
    return TitledTable(
        f"Topics that no skill takes, grouped by likeness of {report.ranking}",
        [*columns, ("example", "foreign")],
        [
            (f"{topic.requests:,}", ", ".join(topic.words), request_in(topic.phrase))
            for topic in report.topics or ()
        ],
    )


def _nearness(report: GapReport) -> TitledTable:
    near = report.nearness
    counts = astuple(near) if near and (near.agreeing or near.disagreeing) else ()
    return TitledTable(
        f"Nearness to the tests: an estimate, by likeness of {report.ranking}",
        [("", "words"), ("", "number")],
        [(name, percent(n / sum(counts))) for name, n in zip(NEARNESS_NAMES, counts, strict=False)],
    )
