"""The question loop: show a card, read a key, and have the state act on it."""

from collections.abc import Sequence

from authoring.fixtures.rules import MAX_PHRASE_LENGTH
from authoring.project.case_records import Pick
from authoring.review import display, prompts
from authoring.review.cards import Card
from authoring.review.display import say
from authoring.review.picks import counterpart, is_among, router_failure, violations
from authoring.review.state import Review
from authoring.terminal import plural
from miner.evidence.records import Variant
from miner.text.lines import one_line

VARIANTS_A_PAGE = 9  # one digit each


class Dialogue:
    def __init__(self, review: Review, min_confidence: float, *, is_new: bool) -> None:
        self._review = review
        self._skill = review.skill
        self._min_confidence = min_confidence
        self._is_new = is_new
        self._workspace = review.bench.workspace
        self._card_maker = review.bench.card_maker
        routes = filter(None, review.bench.traffic.routes)
        self._targets = sorted({*self._workspace.catalog.skills, *routes} - {self._skill})

    def run(self) -> None:
        """Ask until the person finishes."""
        is_fresh = True
        while True:
            card = self._review.card
            if is_fresh:
                self._show(card)
            key = prompts.ask_key("Your answer" if card else "What next?", self._answers(card))
            if key == "q":
                return
            is_fresh = self._act(key, card)

    def router_failure(self, pick: Pick) -> str | None:
        floor = self._min_confidence
        if pick.skill != self._skill:
            other = self._workspace.catalog.skills.get(pick.skill)
            floor = other.fixture.min_confidence if other and other.fixture else 0
        return router_failure(pick, floor, self._review.bench.traffic)

    def show_needs(self) -> None:
        if any(missing := self._review.missing()):
            say(f"The fixture needs {display.missing_text(*missing)}.", "yellow", indent=2)
        if self._is_new:
            display.unused_pools(self._review.unused_pools(self._targets))

    def _show(self, card: Card | None) -> None:
        if card is None:
            say()
            if self._review.bench.traffic.requests:
                say("No candidates left.", "cyan")
            say(display.IDLE_LEGEND, "dim")
            return
        self._review.note_offered(card)
        here = self._review.left[self._review.stage]
        left = max(1, here, self._review.imports_left)
        display.card(card, left=left, later=sum(self._review.left) - here)
        if self._turn_before(card):
            say("t show the turn before", "dim", indent=4)
        say(display.LEGEND, "dim")

    def _answers(self, card: Card | None) -> dict[str, str]:
        keys = "ouq?"
        if card:
            keys = "pnars" + ("v" if card.other_variants else "") + ("x" if card.can_split else "")
            keys += ("t" if self._turn_before(card) else "") + "eoujq?"
        return {key: display.HELP[key][0] for key in keys}

    def _turn_before(self, card: Card) -> str | None:
        # One person typed it, so `min_users` rules it out.
        is_hidden = self._review.bench.traffic.has_users and self._workspace.config.min_users > 1
        return card.cluster.previous if card.cluster and not is_hidden else None

    def _act(self, key: str, card: Card | None) -> bool:
        """Whether the question has to be shown afresh."""
        if key == "?":
            display.help_text()
            return False
        if key == "u":
            return self._undo()
        if key == "o":
            self._own_phrase()
            return True
        assert card is not None
        match key:
            case "p" | "n":
                return self._pick(card, is_positive=key == "p")
            case "a" | "r":
                self._review.decide(card, "ambiguous" if key == "a" else "rejected")
            case "s":
                self._review.skip(card)
            case "v" | "x":
                return self._variant(card, is_split=key == "x")
            case "t":
                say(f'Before it: "{display.shortened(self._turn_before(card) or "")}"', indent=2)
                return False
            case "e":
                return self._edit(card)
            case "j" if not self._review.next_stage():
                say("No other queue has candidates.", indent=2)
                return False
        return True

    def _undo(self) -> bool:
        picks = self._review.picks
        summary = self._review.undo()
        say(f"Undid {display.shortened(summary)}" if summary else "Nothing to undo.", indent=2)
        if self._review.picks != picks:
            self._show_progress()
        return summary is not None

    def _pick(self, card: Card, *, is_positive: bool) -> bool:
        target = None
        if not is_positive:
            if len(card.phrase) > MAX_PHRASE_LENGTH:  # no target could mend that
                return self._keeps_rules(card.pick(self._skill, False), card)
            answer = prompts.ask_target(self._skill, self._targets, self._logged_target(card))
            if answer is None:
                return False
            target = None if answer == "none" else answer
        pick = card.pick(self._skill, is_positive, target)
        if not self._keeps_rules(pick, card):
            return False
        self._review.decide(card, pick.label, pick)
        if reason := self.router_failure(pick):
            say(f"Today's router would fail this test: {reason}.", "yellow", indent=2)
        self._offer_counterpart(card, pick)
        self._show_progress()
        return True

    def _logged_target(self, card: Card) -> str | None:
        if card.routing is None or card.routing.route == self._skill:
            return None
        return card.routing.route or "none"

    def _keeps_rules(self, pick: Pick, card: Card) -> bool:
        found = violations(pick, self._review.known)
        blocking = [violation for violation in found if violation.blocking]
        for violation in blocking or found:
            display.violation(violation)
        if blocking and card is self._review.card:
            variant = "v another variant  " if card.other_variants else ""
            say(f"e edit  {variant}r reject  s skip", "dim", indent=2)
        return not blocking

    def _offer_counterpart(self, card: Card, pick: Pick) -> None:
        other = counterpart(pick)
        if other is None or is_among(other, self._review.known):
            return
        skill = self._workspace.catalog.skills.get(other.skill)
        if skill is None or skill.fixture is None:
            say(f"{other.skill} has no fixture to add its side of this to.", "dim", indent=2)
            return
        if any(violation.blocking for violation in violations(other, self._review.known)):
            return
        role = "a positive" if other.is_positive else f"a negative (→ {other.target})"
        question = f"Also add it to {other.skill} as {role}?"
        if prompts.ask_key(question, {"y": "yes", "n": "no"}) == "y":
            self._review.add_counterpart(card, other)

    def _variant(self, card: Card, *, is_split: bool) -> bool:
        question = "Split off which?" if is_split else "Use which?"
        variant = _choose_variant(question, card.variants if is_split else card.other_variants)
        if variant is None:
            return False
        if is_split:
            self._review.replace_card(self._card_maker.split(card, variant), "the split")
        else:
            cards = [self._card_maker.with_variant(card, variant)]
            self._review.replace_card(cards, "the change of variant")
        return True

    def _edit(self, card: Card) -> bool:
        phrase = self._typed("Edit", card.phrase)
        if phrase in ("", card.phrase):
            return False
        self._review.replace_card([self._card_maker.edited(card, phrase)], "the edit")
        return True

    def _own_phrase(self) -> None:
        phrase = ""
        while phrase := self._typed("Your phrase", phrase):
            labels = {"p": "positive", "n": "negative", "b": "back"}
            label = prompts.ask_key("Positive, negative, or back?", labels)
            if label == "b":
                return
            sources = {"i": "intuition", "g": "guide"}
            source = sources[prompts.ask_key("From your intuition, or from a guide?", sources)]
            if self._pick(self._card_maker.typed(phrase, source), is_positive=label == "p"):
                return

    def _typed(self, question: str, start: str) -> str:
        typed = one_line(prompts.ask_phrase(question, start))
        phrase = self._workspace.masker.mask(typed)
        if phrase != typed:
            say(f'Masked, since fixtures go into git: "{phrase}"', "yellow", indent=2)
        return phrase

    def _show_progress(self) -> None:
        review = self._review
        before, after = review.bench.coverage, review.coverage_with_picks()
        display.progress(self._skill, len(review.picks), before, after)
        self.show_needs()
        if self._is_new:
            self._lead_on()

    def _lead_on(self) -> None:
        review = self._review
        positives, negatives = review.missing()
        candidate = review.card.candidate if review.card else None
        if not positives and not negatives:
            say("That is enough for a fixture: q finishes.", "dim", indent=2)
        elif not positives and candidate and candidate.queue != "negative" and review.left[-1]:
            waiting = plural(review.left[-1], "likely negative")
            say(f"j moves on towards {waiting}.", "dim", indent=2)


def _choose_variant(question: str, variants: Sequence[Variant]) -> Variant | None:
    start = 0
    while True:
        page = {str(n): v for n, v in enumerate(variants[start : start + VARIANTS_A_PAGE], 1)}
        display.numbered(page)
        others = {"m": "more"} if len(variants) > VARIANTS_A_PAGE else {}
        others["b"] = "back"
        say("  ".join(f"{key} {name}" for key, name in others.items()), "dim", indent=2)
        key = prompts.ask_key(question, {key: key for key in page} | others)
        if key != "m":
            return page.get(key)
        start = start + VARIANTS_A_PAGE if start + VARIANTS_A_PAGE < len(variants) else 0
