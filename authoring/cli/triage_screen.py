"""Triage at the terminal: the cards, the summary of the picks, and what to do next."""

from collections.abc import Mapping, Sequence

from authoring.cli import display, long_prompts, offers, prompts
from authoring.cli.options import command_line
from authoring.cli.review_screen import Confirmation, ReviewScreen
from authoring.cli.terminal import line, out, print_rows, say
from authoring.review.cards import Card
from authoring.review.engine import Answered, PendingWrite
from authoring.review.imports import OfferedMark
from authoring.review.triage import Triage
from authoring.wording import plural, shortened
from authoring.workspace import Workspace
from miner.records import Candidate, failure_of


class TriageScreen(ReviewScreen):
    longest_undo_summary = 200

    def __init__(
        self,
        triage: Triage,
        title: str = "",
        marks: Mapping[Candidate, OfferedMark] | None = None,
        resume: str = "",
    ) -> None:
        """`marks` are the answers that were proposed in the HTML report."""
        super().__init__(triage)
        self._triage, self._title, self._resume = triage, title, resume
        self._marks = marks
        self._context = triage.context

    def _open(self) -> None:
        title = self._title or f"{display.triage_title(self._triage)}."
        say(f"{title} Each answer is saved at once.")
        display.held_out(self._context)

    def _ask(self) -> str:
        if card := self._triage.next():
            return self._ask_about(card)
        say()
        if self._triage.answered or self._marks is not None:
            say("No cards left.", "cyan")
        else:
            say(display.NO_MATCHES if self._triage.is_search else display.NO_GUESSES, "cyan")
        if not self._triage.answered and not self._can_search:
            return "q"
        display.legend(keys := f"{'/' * self._can_search}uq")
        if (key := prompts.ask_review_key("What next?", keys)) == "/":
            self._search()
        return key

    @property
    def _can_search(self) -> bool:
        return self._marks is None and bool(self._context.traffic.requests)

    def _skills_to_complete(self) -> list[str]:
        batches = self._triage.batches()
        return [one.skill.id for one in batches if one.counts[0] and not one.is_trigger_set]

    def _show_picks(self) -> Confirmation | None:
        if not (batches := self._triage.batches()):
            return None
        say()
        say("To write:", "bold")
        print_rows(
            out(), [("", "left")] * 3, [(p.skill.id, _counts(p), _place(p)) for p in batches]
        )
        self._warn_of_layouts()
        picks = self._triage.new_picks or [pick for pending in batches for pick in pending.picks]
        if earlier := len(self._triage.picks) - len(self._triage.new_picks):
            say(f"That includes {plural(earlier, 'pick')} from an earlier review.", "dim")
        return Confirmation(picks, can_view_diff=True)

    def _close(self, key: str, written: Sequence[PendingWrite]) -> None:
        _say_next(self._triage, written)

    def _say_interrupted(self) -> None:
        if self._triage.answered:
            line(f"Your answers are kept. To go on: {self._resume or command_line('triage')}")

    def _ask_about(self, card: Card) -> str:
        """Ask about a card until it is answered or skipped (returns ""), or q or u is pressed.

        Those two keys are returned for the caller to handle.
        """
        mark = self._marks[card.candidate] if self._marks and card.candidate else None
        descriptions = {name: s.description for name, s in self._workspace.catalog.skills.items()}
        self._show(card)
        keys = "y" * bool(mark) + "gp" * bool(card.route) + "asem"
        keys += "/" * self._can_search + "j" * card.is_found + "uq?"
        unlisted = "ygpej" if display.has_more(card, self._context) else "ygpejm"
        while True:
            if mark:
                display.guesses({"y yes, as marked:": mark.belongs or "no skill"}, descriptions)
            if card.route:
                display.guesses({"g good route, p also a test:": card.route}, descriptions)
            skill, key = prompts.ask_where(descriptions, card.guesses, keys, unlisted=unlisted)
            match key:
                case "q" | "u":
                    return key
                case "?":
                    display.help_text(f"0f{keys}", "it belongs to that skill, which is a guess")
                case "m":
                    display.more_of(card, self._context)
                case "e":
                    if phrase := prompts.ask_masked("Edit", card.phrase, self._workspace.mask):
                        card = self._context.card_maker.edited(card, phrase)
                        say(f'"{shortened(card.phrase)}"', "bold", indent=2)
                case "/":
                    if self._search():
                        return ""
                case "j":
                    self._triage.leave_search()
                    return ""
                case "a":
                    self._triage.ambiguous(card)
                    return ""
                case "s":
                    self._triage.skip(card)
                    return ""
                case "y" if mark:
                    if self._answer(card, mark.belongs, keep=True):
                        return ""
                case _ if self._answer(card, card.route if key else skill, keep=key == "p"):
                    return ""

    def _show(self, card: Card) -> None:
        number = str(self._triage.card_number)
        if card.is_found:
            display.triage_card(card, f"search, {self._triage.matches_left} left (j leaves it)")
        elif self._marks is None:
            display.triage_card(card, number, self._triage.recent_misses)
        else:
            display.triage_card(card, number)

    def _answer(self, card: Card, skill: str | None, *, keep: bool) -> bool:
        """Record that the card belongs to `skill`. Returns False if the user went back instead."""
        wording: long_prompts.Wording | None = long_prompts.Wording()
        if long_prompts.is_long(card) and self._triage.tests_from(card, skill, keep=keep):
            wording = long_prompts.ask_wording(card, self._workspace.mask)
        if wording is None:
            return False
        answered = self._triage.answer(
            card, skill, keep=keep, phrase=wording.phrase, whole=wording.whole
        )
        self._say(answered)
        if self._marks is None and (keep or self._triage.is_misroute(card, skill)):
            offers.offer_alike(self._triage, card, skill)
        for pick in answered.picks:
            if pick.is_positive and any(missing := self._triage.missing(pick.skill)):
                needs = display.missing_text(*missing)
                say(f"The fixture of {pick.skill} needs {needs}.", "dim", indent=2)
        return True

    def _say(self, answered: Answered) -> None:
        display.no_tests(answered.refused)
        if answered.picks:
            roles = (f"{pick.label} of {pick.skill}" for pick in answered.picks)
            say(f"Picked: {', '.join(roles)}.", "green", indent=2)


def _counts(pending: PendingWrite) -> str:
    counts = zip(pending.counts, ("positive", "negative"), strict=True)
    return ", ".join(plural(count, noun) for count, noun in counts if count)


def _place(pending: PendingWrite) -> str:
    if pending.is_trigger_set:
        return "trigger set"
    notes = ["new fixture"] * (not pending.skill.fixture) + ["incomplete"] * any(pending.needs)
    return ", ".join(notes)


def _misroutes(pending: PendingWrite) -> int:
    failures = (failure_of(pick, pick.routing) for pick in pending.picks if pick.routing)
    return sum(failure in ("came here", "went astray") for failure in failures)


def _live_command(workspace: Workspace, *words: str) -> str:
    """Without a configured router, the command uses the agent that the logs came from."""
    agents = () if workspace.settings.router else workspace.settings.agents
    return command_line(*words, *(("--router", agents[0]) if agents else ()))


def _say_next(triage: Triage, written: Sequence[PendingWrite]) -> None:
    workspace = triage.context.workspace
    say()
    if triage.labelled:
        say(f"{plural(triage.labelled, 'label')} on record, for later rankings to learn from.")
    if incomplete := {pending.skill.id: pending.needs for pending in written if any(pending.needs)}:
        command = command_line("init", min(incomplete, key=incomplete.__getitem__))
        say(f"Not complete yet: {plural(len(incomplete), 'fixture')}.")
        line(f"To finish {'it' if len(incomplete) == 1 else 'the fullest'}: {command}")
    if written:
        first = max(written, key=lambda pending: (_misroutes(pending), pending.counts))
        if failing := sum(map(_misroutes, written)):
            say(f"Today's router fails {plural(failing, 'new test')}, so CI may too.")
            if not (workspace.settings.router or workspace.settings.agents):
                say("The logs cannot show a fix, so name your live router with --router.")
            command = _live_command(workspace, "improve", first.skill.id)
            line(f"Next, fix a description: {command}", "bold")
        else:
            evals = ("--evals", first.path) if first.is_trigger_set else ()
            command = _live_command(workspace, "test", first.skill.id, *evals)
            line(f"Next, run the new tests: {command}", "bold")
    elif triage.batches():
        line(f"Next, write the picks that are kept: {command_line('triage')}", "bold")
    elif triage.next():
        line(f"Next, answer more cards: {command_line('triage')}", "bold")
    else:
        line(f"Next, see what no test covers: {command_line('gaps')}", "bold")
