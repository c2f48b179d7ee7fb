"""Deciding on topics at the terminal. Their requests are answered and written as in triage."""

from authoring.catalog.drafts import description_problem, name_problem
from authoring.cli import display, offers, prompts, topic_list
from authoring.cli.options import command_line
from authoring.cli.terminal import line, say
from authoring.cli.triage_screen import TriageScreen
from authoring.review.cards import Card
from authoring.review.topics import Topics
from authoring.wording import plural, shortened
from miner.records import Topic
from miner.text.gist import gist_of

_KEYS = "fcismuq?"
_FIRST_PHRASES, _MORE_PHRASES = 4, 15
_PHRASE_LENGTH = 150


class TopicsScreen(TriageScreen):
    def __init__(self, topics: Topics) -> None:
        super().__init__(topics.triage, resume=command_line("topics"))
        self._topics = topics
        self._done: list[str] = []  # the key that ended each topic so far

    def _open(self) -> None:
        topic_list.print_topics(self._topics)

    def _ask(self) -> str:
        say()
        if len(self._done) == len(self._topics.topics):
            say("That was the last topic listed.", "cyan")
            display.legend("uq")
            return prompts.ask_review_key("What next?", "uq")
        topic = self._topics.topics[len(self._done)]
        self._show_topic(topic)
        shown = _FIRST_PHRASES
        while True:
            match key := prompts.ask_review_key(
                "Find it a skill, create one, or ignore it?", _KEYS
            ):
                case "q" | "u":
                    return key
                case "?":
                    display.help_text(_KEYS)
                case "m":
                    _show_phrases(topic, shown, shown + _MORE_PHRASES)
                    shown += _MORE_PHRASES
                case _ if self._act(key, topic):
                    self._done.append(key)
                    return ""

    def _undo(self) -> bool:
        if not self._done:
            return super()._undo()
        key = self._done.pop()
        if key == "i":
            self._switch_ignored(self._topics.topics[len(self._done)])
        elif key in "fc":
            super()._undo()
        if key == "c":
            say("The draft skill stays. To drop it, delete its folder.", "yellow", indent=2)
        return True

    def _act(self, key: str, topic: Topic) -> bool:
        """Carry out the action for `key`. Returns False if the user went back."""
        if key == "i":
            self._switch_ignored(topic)
        elif key in "fc":
            if not (cards := self._topics.cards(topic)):
                say("None of its requests can be listed. Try: trigmine triage --find", indent=2)
                return False
            return self._give(cards) if key == "f" else self._create(cards)
        return True

    def _show_topic(self, topic: Topic) -> None:
        size = f"{plural(topic.requests, 'request')} in {plural(len(topic.phrases), 'phrasing')}"
        ignored = " · ignored" * (topic in self._topics.ignored)
        say(f"── {topic.topic} · {', '.join(topic.words)} · {size}{ignored}", "cyan")
        _show_phrases(topic, 0, _FIRST_PHRASES)
        if topic.guess:
            say(f"Could it belong to {topic.guess}?", "yellow", indent=2)
        display.legend(_KEYS)

    def _switch_ignored(self, topic: Topic) -> None:
        if topic in (ignored := self._topics.ignored):
            ignored.remove(topic)
            say("It will be listed again.", "green", indent=2)
        else:
            ignored.add(topic)
            say("Ignored from now on.", "green", indent=2)

    def _give(self, cards: list[Card]) -> bool:
        skills = self._workspace.catalog.skills
        skill = prompts.ask_skill({name: one.description for name, one in skills.items()})
        if skill in (None, "none") or not (ticked := _tick(cards, str(skill))):
            return False
        offers.answer_ticked(self._triage, ticked, skill)
        return True

    def _create(self, cards: list[Card]) -> bool:
        workspace, folder = self._workspace, self._topics.drafts_folder
        name = prompts.ask_checked(
            "Its name", lambda text: name_problem(text, workspace.catalog, folder)
        )
        if not name or not (ticked := _tick(cards, name)):
            return False
        description = prompts.ask_checked("What it does, and when to use it", description_problem)
        if not description:
            return False
        path = self._topics.start_skill(name, description)
        line(f"Created {workspace.show_path(path)}", "green")
        say("Your agent can load it from now on, so write its instructions next.", indent=2)
        offers.answer_ticked(self._triage, ticked, name)
        return True


def _tick(cards: list[Card], skill: str) -> list[Card]:
    items = [f'"{card.phrase}"' for card in cards]
    ticked = prompts.ask_checklist(f"Which of these belong to {skill}?", items, escape="back")
    return [cards[index] for index in ticked or ()]


def _show_phrases(topic: Topic, start: int, end: int) -> None:
    for one in topic.phrases[start:end]:
        times = f"{one.requests:,}× " * (one.requests > 1)
        say(f'{times}"{shortened(gist_of(one.phrase), _PHRASE_LENGTH)}"', indent=2)
    if start >= len(topic.phrases):
        say("There are no more.", "dim", indent=2)
