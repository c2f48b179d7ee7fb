"""A review from its opening to the written fixture."""

from collections.abc import Sequence

from authoring import terminal
from authoring.fixtures.document import parse_fixture
from authoring.fixtures.edit import layout_warning
from authoring.project.case_records import Pick
from authoring.project.catalog import Skill
from authoring.project.workspace import Workspace
from authoring.review import display, prompts, writing
from authoring.review.bench import Bench
from authoring.review.cards import Card
from authoring.review.dialogue import Dialogue
from authoring.review.display import say
from authoring.review.scaffold import ask_scaffold
from authoring.review.state import Queues, Review
from authoring.terminal import plural
from miner.errors import TrigmineError


def review_skill(
    workspace: Workspace, skill: Skill, *, limit: int = 10, revisit: bool = False, resume: str = ""
) -> None:
    """Review the logs for one skill. A skill without a fixture gets one, with or without logs."""
    writing.require_readable(skill)
    bench = Bench(workspace, [skill], needs_logs=skill.fixture is not None)
    run_review(bench, skill, _mined_queues(bench, skill, limit, revisit), resume=resume)


def review_all(
    workspace: Workspace, skills: Sequence[Skill], *, limit: int = 10, revisit: bool = False
) -> None:
    """Review skill after skill, the one with the most untested requests first."""
    bench = Bench(workspace, skills)
    reviewed = 0
    for number, skill in enumerate(bench.most_untested_first(), 1):
        queues = _mined_queues(bench, skill, limit, revisit)
        if not any(queues(()).values()) and not bench.cases.unwritten(skill.id):
            continue
        reviewed += 1
        untested = plural(bench.coverage.rates(skill.id).all.untested, "untested request")
        note = "" if skill.fixture else ", no fixture"
        say()
        say(f"Skill {number} of {len(skills)}: {skill.id} ({untested}{note})", "bold")
        say("y review it  s skip it  q quit", "dim")
        key = prompts.ask_key("Review it?", {"y": "yes", "s": "skip", "q": "quit"})
        if key == "q":
            return
        if key == "y":
            run_review(bench, skill, queues)
    say()
    say("That was the last skill." if reviewed else "No skill has candidates in these logs.")


def run_review(
    bench: Bench, skill: Skill, queues: Queues, cards: Sequence[Card] = (), *, resume: str = ""
) -> None:
    """Ask about `cards`, then about the queues, and write what the person confirms.

    `resume` is the command that takes the review up again, if not `suggest` or `init`.
    """
    try:
        _Session(bench, skill, queues, cards, resume).run()
    except (KeyboardInterrupt, TrigmineError, OSError):
        if waiting := bench.cases.unwritten(skill.id):
            _say_kept(bench.workspace, skill, len(waiting), resume)
        raise


def _mined_queues(bench: Bench, skill: Skill, limit: int, revisit: bool) -> Queues:
    if not bench.traffic.requests:
        return lambda answers: {}
    decided = bench.cases.kept_out(skill.id, revisit=revisit)
    with terminal.progress() as progress:
        return bench.ranker(progress).for_skill(skill.id, limit=limit, decided=decided).queues


def _say_kept(workspace: Workspace, skill: Skill, picks: int, resume: str) -> None:
    resume = resume or writing.review_command(workspace, skill)
    display.line(f"{plural(picks, 'pick')} kept for later. To go on: {resume}")


class _Session:
    def __init__(
        self, bench: Bench, skill: Skill, queues: Queues, cards: Sequence[Card], resume: str
    ) -> None:
        self._resume = resume
        self._bench = bench
        self._workspace = bench.workspace
        self._skill = skill
        fixture = skill.fixture
        self._scaffold = None
        if fixture is None:
            self._scaffold = ask_scaffold(bench.workspace, skill)
            fixture = parse_fixture(self._scaffold, skill.fixture_path)
        self._review = Review(bench, skill.id, queues, cards)
        self._dialogue = Dialogue(self._review, fixture.min_confidence, is_new=not skill.fixture)

    def run(self) -> None:
        self._open()
        answer = "b"
        while answer == "b":
            self._dialogue.run()
            say()
            answer = self._confirm() if self._review.picks else ""
        match answer:
            case "w":
                self._write()
            case "k":
                _say_kept(self._workspace, self._skill, len(self._review.picks), self._resume)
            case "d":
                self._review.discard()
                say("The picks are discarded. No fixture was changed.")
            case _:
                say("No picks, so no fixture was changed.")

    def _open(self) -> None:
        has_cards = self._review.card is not None
        display.opening(self._skill.id, self._bench.coverage, has_cards=has_cards)
        for pick, broken in self._review.restore():
            display.refused(pick, broken)
        if picks := self._review.picks:
            say(
                f"Restored {plural(len(picks), 'unwritten pick')} (q to write, u to undo):", "green"
            )
            for pick in picks:
                say(f"{pick.label} of {pick.skill}: {display.pick_text(pick)}", indent=2)
        display.queue_sizes(self._review.left)
        if not has_cards and self._bench.cases.kept_out(self._skill.id):
            say("--revisit offers the clusters that were decided earlier.", "dim")
        self._dialogue.show_needs()

    def _confirm(self) -> str:
        choices = {"w": "write", "b": "go back", "k": "keep for later", "d": "discard"}
        if self._scaffold is not None and any(self._review.missing()):
            say("There are too few picks to write a fixture.")
            del choices["w"]
        else:
            self._preview()
        self._dialogue.show_needs()
        say("  ".join(f"{key} {name}" for key, name in choices.items()), "dim")
        return prompts.ask_key("Write this?" if "w" in choices else "What next?", choices)

    def _preview(self) -> None:
        added: list[Pick] = []
        for skill, picks, scaffold in self._by_fixture():
            edit = writing.preview(self._workspace, skill, picks, scaffold)
            added += edit.added
            if edit.added:
                display.diff(edit, self._workspace.show_path(edit.path))
                say()
            for pick, broken in edit.refused.items():
                display.refused(pick, broken)
            if skill.fixture and (warning := layout_warning(skill.fixture)):
                terminal.warn(warning)
        before = self._bench.coverage
        display.rates(self._skill.id, before, before.with_added([p.expectation for p in added]))
        reasons = {pick: self._dialogue.router_failure(pick) for pick in added}
        display.failures({pick: reason for pick, reason in reasons.items() if reason})

    def _write(self) -> None:
        before = self._bench.coverage
        for skill, picks, scaffold in self._by_fixture():
            edit = writing.write(self._workspace, skill, picks, scaffold)
            kept = [pick for pick in picks if pick not in edit.refused]
            self._review.settle(written=kept, withdrawn=list(edit.refused))
            for pick, broken in edit.refused.items():
                display.refused(pick, broken)
            path = self._workspace.show_path(edit.path)
            display.line(f"Wrote {plural(len(edit.added), 'phrase')} to {path}", "green")
        if self._review.picks:
            waiting = ", ".join(sorted({pick.skill for pick in self._review.picks}))
            say(f"The picks for {waiting} are kept until it has a fixture that can be read.")
        self._bench.refresh()
        display.rates(self._skill.id, before, self._bench.coverage)

    def _by_fixture(self) -> list[tuple[Skill, list[Pick], str | None]]:
        """The picks for each fixture, this skill's first, with the scaffold of a new one."""
        picks = self._review.picks
        others = [s for s in self._workspace.catalog.skills.values() if s.id != self._skill.id]
        return [
            (skill, own, self._scaffold if skill is self._skill else None)
            for skill in (self._skill, *(other for other in others if other.fixture))
            if (own := [pick for pick in picks if pick.skill == skill.id])
        ]
