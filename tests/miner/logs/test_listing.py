from miner.logs.listing import claude_entries, xml_entries
from tests.miner.logs.transcripts.test_transcript_readers import read_rows, user


def descriptions(entries):
    return {entry.name: entry.description for entry in entries}


def test_a_bullet_inside_a_description_is_no_entry():
    content = "- refund: Refunds.\n- returns: too\n- shop:ship\n- db (tables): 表"
    entries = list(claude_entries(content, ["refund", "shop:ship", "db"]))
    assert descriptions(entries) == {
        "refund": "Refunds. - returns: too",
        "shop:ship": "",
        "db": "表",
    }
    assert sum(entry.characters for entry in entries) == len(content) + 2


def test_copilot_lists_by_name_what_it_has_no_room_for():
    prompt = (
        "<available_skills><skill><name>a</name><description>R&amp;D</description></skill>\n"
        "Additional skills available (invoke by name): b, c\n</available_skills>"
    )
    assert descriptions(xml_entries(prompt)) == {"a": "R&D", "b": "", "c": ""}
    assert xml_entries("no listing") is None


def test_an_update_is_merged_and_a_whole_listing_replaces():
    def listing(content, is_initial):
        fields = {"type": "skill_listing", "content": content, "isInitial": is_initial}
        return {"type": "attachment", "attachment": fields}

    reading = read_rows(
        *(user("before any listing"), listing("- lost: An update.", False)),
        *(user("first of all"), listing("- a: A.\n- b: B.", True)),
        *(user("then a change"), listing("- b: New.", False)),
        *(user("after a resume"), listing("- c", True)),
    )
    unknown, *known = (reading.listings.get(record["listing"]) for record in reading.records)
    assert unknown is None
    assert [descriptions(one.entries.values()) for one in known] == [
        {"a": "A.", "b": "B."},
        {"a": "A.", "b": "New."},
        {"c": ""},
    ]
