"""The list of topics, at the terminal."""

from authoring.cli.terminal import Align, out, print_rows, say
from authoring.reports.sections import top_of
from authoring.review.topics import Topics
from authoring.wording import plural, shortened
from miner.text.gist import gist_of


def print_topics(found: Topics) -> None:
    if not found.topics:
        say("No topics: nothing that no skill takes is asked again and again.")
    else:
        top = top_of(len(found.topics), found.count)
        say(f"What people keep asking that no skill takes{top}", "bold")
        room = max(20, out().width - len('  10  requests  ""…'))
        rows = []
        for topic in found.topics:
            rows.append((str(topic.topic), f"{topic.requests:,}", ", ".join(topic.words)))
            rows.append(("", "", f'"{shortened(gist_of(topic.phrase), room)}"'))
        titles: list[tuple[str, Align]] = [
            ("", "right"),
            ("requests", "right"),
            ("words, and a typical request", "left"),
        ]
        print_rows(out(), titles, rows)
    if found.left_out:
        say(f"Not listed: {plural(found.left_out, 'ignored topic')}. --revisit lists them.", "dim")
    if found.is_partial:
        say("The log is too large to group whole, so the sizes are too low.", "dim")
    if note := wording_note(found):
        say(note, "yellow")


def wording_note(found: Topics) -> str | None:
    if found.context.workspace.ranking == "meaning":
        return None
    return (
        "Grouped by wording, without the embedding model, so requests that say one thing in other "
        "words stay apart. --semantic uses the model."
    )
