"""Triage at the terminal: the cards, the summary of the picks, and what to do next."""

from collections.abc import Mapping, Sequence

from authoring.catalog.folders import SKILL_FILE
from authoring.cli import display, prompts
from authoring.cli.options import command_line
from authoring.cli.review_screen import Confirmation, ReviewScreen
from authoring.cli.terminal import line, out, print_rows, say
from authoring.fixtures.rules import MAX_PHRASE_LENGTH
from authoring.review.cards import Card
from authoring.review.engine import PendingWrite
from authoring.review.imports import OfferedMark
from authoring.review.triage import Answered, Triage
from authoring.wording import plural, shortened
from authoring.workspace import Workspace
from miner.records import Candidate, failure_of
from miner.text.gist import sentences_of
from miner.text.keys import one_line

SENTENCES_SHOWN = 9  # one digit each
WAITING_SHOWN = 5
HELP = {
    "1": ("a guess", "it belongs to that skill"),
    "n": ("no skill", "no skill should take it"),
    "f": ("find", "it belongs to a skill that you find by name"),
    "r": ("right", "the route is right; this trains the ranking"),
    "k": ("keep", "the route is right, and it should be a test"),
    "a": ("ambiguous", "no one route is right; not offered again"),
    "s": ("skip", "undecided; offered again next time"),
    "e": ("edit", "change the phrase before you answer"),
    "m": ("more", "show all of the request, and the turn before it"),
    "u": ("undo", "take back the last answer"),
    "q": ("finish", "no fixture changes until you confirm"),
    "?": ("help", "show this list"),
}
_MARK_HELP = {"c": ("confirm", "it belongs where it was marked, and should be a test")}


class TriageScreen(ReviewScreen):
    longest_undo_summary = 200
    discarded_message = "The picks are discarded. Your labels stay, and no fixture was changed."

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
        skills = self._workspace.catalog.skills
        self._descriptions = {name: skill.description for name, skill in skills.items()}

    def _open(self) -> None:
        title = self._title or f"Likely misroutes, ranked by {self._triage.ranking}."
        say(f"{title} Each answer is saved at once.")
        display.held_out(self._context)

    def _ask(self) -> str:
        if card := self._triage.next():
            return self._ask_about(card)
        say()
        had_cards = self._triage.answered or self._marks is not None
        say("No cards left." if had_cards else display.NO_LIKELY_MISROUTES, "cyan")
        if not self._triage.answered:
            return "q"
        display.legend(keys := {"u": "undo", "q": "finish"})
        return prompts.ask_key("What next?", keys)

    def _show_picks(self) -> Confirmation | None:
        _offer_near_misses(self._triage)
        if every := self._triage.batches():
            say()
        _say_waiting([pending for pending in every if not pending.is_ready])
        if not (ready := self._ready()):
            return None
        say("To write:", "bold")
        print_rows(out(), [("", "left")] * 3, [(p.skill.id, _counts(p), _place(p)) for p in ready])
        self._warn_of_layouts()
        picks = self._triage.new_picks or [pick for pending in ready for pick in pending.picks]
        return Confirmation(picks, f"discard {plural(len(picks), 'pick')}", can_view_diff=True)

    def _close(self, key: str, written: Sequence[PendingWrite]) -> None:
        _say_next(self._triage, written)

    def _say_interrupted(self) -> None:
        if self._triage.answered:
            line(f"Your answers are kept. To go on: {self._resume or command_line('triage')}")

    def _ask_about(self, card: Card) -> str:
        """Ask about a card until it is answered or skipped (returns ""), or q or u is pressed.

        Those two keys are returned for the caller to handle.
        """
        display.triage_card(card, self._triage.answered + 1)
        mark = self._marks[card.candidate] if self._marks and card.candidate else None
        helps = (_MARK_HELP if mark else {}) | HELP
        while True:
            if mark:
                display.guesses({"c confirm:": mark.belongs or "no skill"}, self._descriptions)
            if card.route:
                display.guesses({"r right:": card.route}, self._descriptions)
            own = ("c" if mark else "") + ("rk" if card.route else "")
            keys = {key: helps[key][0] for key in f"{own}asemuq?"}
            unlisted = "cre" if len(card.phrase) > display.EXCERPT_LENGTH else "crem"
            skill, key = prompts.ask_where(
                self._descriptions, card.guesses, keys, unlisted=unlisted
            )
            match key:
                case "q" | "u":
                    return key
                case "?":
                    display.help_text(helps)
                case "m":
                    say(f'"{card.original}"', indent=2)
                    if before := self._context.previous_turn(card):
                        say(f'Before it: "{shortened(before)}"', indent=2)
                case "e":
                    if phrase := prompts.ask_masked("Edit", card.phrase, self._workspace.mask):
                        card = self._context.card_maker.edited(card, phrase)
                        say(f'"{shortened(card.phrase)}"', "bold", indent=2)
                case "a":
                    self._triage.ambiguous(card)
                    return ""
                case "s":
                    self._triage.skip(card)
                    return ""
                case "c" if mark:
                    if self._answer(card, mark.belongs, keep=True):
                        return ""
                case _ if self._answer(card, card.route if key else skill, keep=key == "k"):
                    return ""

    def _answer(self, card: Card, skill: str | None, *, keep: bool) -> bool:
        """Record that the card belongs to `skill`. Returns False if the user went back instead."""
        key, phrase = "", None
        if len(card.phrase) > MAX_PHRASE_LENGTH and self._triage.tests_from(card, skill, keep=keep):
            key, phrase = self._shorten(card)
        if key == "b":
            return False
        answered = self._triage.answer(card, skill, keep=keep, phrase=phrase, whole=key == "w")
        if key != "l":
            self._say(answered)
        return True

    def _shorten(self, card: Card) -> tuple[str, str | None]:
        """Ask how to shorten a long phrase. Returns the key pressed and the new phrase, if any."""
        sentences = list(dict.fromkeys(map(one_line, sentences_of(card.phrase))))
        fitting = [sentence for sentence in sentences if len(sentence) <= MAX_PHRASE_LENGTH]
        numbered = {str(n): text for n, text in enumerate(fitting[:SENTENCES_SHOWN], 1)}
        keys = {"e": "edit", "w": "whole, in the trigger set", "l": "label only", "b": "back"}
        size = f"{len(card.phrase):,} characters, and a fixture takes {MAX_PHRASE_LENGTH}."
        say(f"{size} Sentences from it:" if numbered else size, "yellow", indent=2)
        for key, sentence in numbered.items():
            say(f'{key} "{sentence}"', indent=2)
        display.legend(keys)
        while (key := prompts.ask_key("What should the test say?", numbered | keys)) in "ew":
            if key == "w":
                if self._confirm_whole(card):
                    return key, None
                continue
            phrase = " ".join(sentences) or card.phrase
            while phrase := prompts.ask_masked("Edit", phrase, self._workspace.mask):
                if len(phrase) <= MAX_PHRASE_LENGTH:
                    return key, phrase
                say(
                    f"Still {plural(len(phrase) - MAX_PHRASE_LENGTH, 'character')} too long.",
                    "yellow",
                    indent=2,
                )
        return key, numbered.get(key)

    def _confirm_whole(self, card: Card) -> bool:
        """Confirm the full text if the card showed only a part, since all of it goes into git."""
        if len(card.phrase) <= display.EXCERPT_LENGTH:
            return True
        say(f'"{card.phrase}"', indent=2)
        return prompts.ask_key("Keep all of this text?", {"y": "yes", "n": "no"}) == "y"

    def _say(self, answered: Answered) -> None:
        for pick, broken in answered.refused.items():
            say(f"No {pick.label} of {pick.skill}: {broken.message}", "yellow", indent=2)
        if answered.picks:
            roles = (f"{pick.label} of {pick.skill}" for pick in answered.picks)
            say(f"Picked: {', '.join(roles)}.", "green", indent=2)
        for pending in self._triage.batches():
            is_new = not pending.is_trigger_set and pending.skill.fixture is None
            if is_new and any(p.is_positive and p in pending.picks for p in answered.picks):
                say(self._progress(pending), "dim", indent=2)

    def _progress(self, pending: PendingWrite) -> str:
        name, (positives, negatives) = pending.skill.id, pending.needs
        if positives:
            return f"A fixture for {name} needs {display.missing_text(positives, 0)}."
        if negatives := negatives - len(self._triage.near_misses(name)):
            return (
                f"A fixture for {name} needs {plural(negatives, 'more request')} labelled as "
                "belonging elsewhere."
            )
        return f"That is enough for a fixture for {name}: q finishes."


def _offer_near_misses(triage: Triage) -> None:
    """Offer requests that the user labelled for other routes as a new fixture's negatives.

    A skill that never fired gets no negatives from misroutes, so it needs this other source.
    """
    for pending in triage.batches():
        name, (positives, negatives) = pending.skill.id, pending.needs
        if not positives and negatives and len(picks := triage.near_misses(name)) == negatives:
            say()
            say(f"A fixture for {name} {_needs(pending)}. You said these belong elsewhere:")
            for pick in picks:
                say(display.pick_text(pick), indent=2)
            if prompts.ask_key("Use them as negatives?", {"y": "yes", "n": "no"}) == "y":
                triage.add_near_misses(name)


def _say_waiting(waiting: Sequence[PendingWrite]) -> None:
    if waiting:
        say("These picks wait for a fixture:", "bold")
        nearest = sorted(waiting, key=lambda pending: pending.needs)
        rows = [(pending.skill.id, _needs(pending)) for pending in nearest[:WAITING_SHOWN]]
        print_rows(out(), [("", "left")] * 2, rows)
        if len(waiting) > WAITING_SHOWN:
            say(f"and those of {plural(len(waiting) - WAITING_SHOWN, 'more skill')}", indent=2)


def _needs(pending: PendingWrite) -> str:
    if pending.skill.fixture_error:
        return "its fixture cannot be read"
    return f"needs {display.missing_text(*pending.needs)}"


def _counts(pending: PendingWrite) -> str:
    counts = zip(pending.counts, ("positive", "negative"), strict=True)
    return ", ".join(plural(count, noun) for count, noun in counts if count)


def _place(pending: PendingWrite) -> str:
    return (
        "trigger set" if pending.is_trigger_set else "" if pending.skill.fixture else "new fixture"
    )


def _misroutes(pending: PendingWrite) -> int:
    failures = (failure_of(pick, pick.routing) for pick in pending.picks if pick.routing)
    return sum(failure in ("came here", "went astray") for failure in failures)


def _test_command(workspace: Workspace, pending: PendingWrite) -> str:
    """The command that runs the new tests.

    Replaying the logs cannot show a fix, so without a configured router the command uses the agent
    that the logs came from.
    """
    words = [
        "test",
        pending.skill.id,
        *(("--evals", pending.path) if pending.is_trigger_set else ()),
    ]
    if workspace.settings.agents and not workspace.settings.router:
        words += ["--router", workspace.settings.agents[0]]
    return command_line(*words)


def _say_next(triage: Triage, written: Sequence[PendingWrite]) -> None:
    workspace, every = triage.context.workspace, triage.batches()
    say()
    if triage.labelled:
        say(f"{plural(triage.labelled, 'label')} on record, for later rankings to learn from.")
    startable = [pending for pending in every if any(pending.needs) and pending.counts[0]]
    if written:
        first = max(written, key=lambda pending: (_misroutes(pending), pending.counts))
        command = _test_command(workspace, first)
        if failing := sum(map(_misroutes, written)):
            path = workspace.show_path(first.skill.folder / SKILL_FILE)
            tests = plural(failing, "new test")
            say(f"Today's router fails {tests}, so CI may too. Start with {path}.")
            if not (workspace.settings.router or workspace.settings.agents):
                say("The logs cannot show a fix, so name your live router with --router.")
            line(f"Next, fix its description, then run: {command}", "bold")
        else:
            line(f"Next, run the new tests: {command}", "bold")
    elif any(pending.is_ready for pending in every):
        line(f"Next, write the picks that are kept: {command_line('triage')}", "bold")
    elif startable:
        name = min(startable, key=lambda pending: pending.needs).skill.id
        line(f"Next, finish the most complete fixture: {command_line('init', name)}", "bold")
    elif triage.next():
        line(f"Next, answer more cards: {command_line('triage')}", "bold")
    else:
        line(f"Next, see what no test covers: {command_line('gaps')}", "bold")
