"""Editing and sending a briefing's next issue, and stories that come again."""

import pytest

from newsprism.core.access import Actor, act_as
from newsprism.errors import Conflict, Forbidden, InvalidInput, NotFound
from newsprism.notifier.timing import MIN_RETRY_DELAY
from newsprism.storage.maintenance.backup import load_backup, write_backup
from newsprism.usecases.briefing_drafts import DraftChanges, edit_draft, send_draft, show_draft
from tests.notifier.harness import DAY, forget_and_restart, schedule_in_an_hour


def read_draft(harness):
    with harness.open_reader() as reader:
        return show_draft(reader, "Morning", now=harness.now)


def publish_stories(harness, **options):
    """Schedule a briefing with stories of 4 to 1 sources, and return their ids in that order."""
    harness.run_notifier()
    schedule_in_an_hour(harness, **options)
    for name, count in (("Dam", 4), ("Vote", 3), ("Fire", 2), ("Fair", 1)):
        harness.publish(*(f"{name} {word}" for word in "abcd"[:count]), about=name)
    return read_draft(harness).digest.list_story_ids()


def edit(harness, **changes):
    return edit_draft(harness.database, "Morning", DraftChanges(**changes))


def list_issues(harness, advance=0):
    return [post for post in harness.run_notifier(advance) if post["type"] == "briefing"]


def list_entries(issue):
    return [entry for chapter in issue["digest"]["chapters"] for entry in chapter["entries"]]


def list_names(issue):
    return [entry["headline"].split()[0] for entry in list_entries(issue)]


def test_an_edited_issue_is_sent_once(harness_per_database):
    harness = harness_per_database
    dam, vote, fire, fair = publish_stories(harness)
    with act_as(Actor(name="Ann")):
        edits = edit(
            harness, drop=(vote,), pin=(fair,), order=(fire, dam), comment="早\r\n\r\n Read"
        )
    assert (edits.author, edits.comment) == ("Ann", "早\nRead")
    draft = read_draft(harness)
    assert [entry.story for entry in draft.dropped_stories] == [vote] and draft.replaces_scheduled
    harness.publish("Unseen news")

    send_draft(harness.database, "Morning", draft.issue, draft.up_to, harness.now)
    with pytest.raises(Conflict, match="already been sent"):
        send_draft(harness.database, "Morning", draft.issue, now=harness.now)
    with pytest.raises(Conflict, match="already been sent"):
        edit(harness, comment="Late", issue=draft.issue)
    with pytest.raises(Conflict, match="still waiting"):
        send_draft(harness.database, "Morning", now=harness.now)
    (issue,) = list_issues(harness)
    assert list_names(issue) == ["Fair", "Fire", "Dam"]
    assert "早" in issue["text"] and "Vote" not in issue["text"]

    assert list_issues(harness, advance=3700) == []
    (following,) = list_issues(harness, advance=DAY)
    assert list_names(following) == ["Unseen"] and following["digest"]["comment"] is None


def test_unsent_edits_go_on_schedule_and_a_pin_outlasts_bigger_stories(harness):
    _, vote = publish_stories(harness, stories=2)
    edit(harness, pin=(vote,), comment="Note")
    harness.publish(*(f"Quake {word}" for word in "abcde"), about="Quake")
    (issue,) = list_issues(harness, advance=3700)
    assert list_names(issue) == ["Vote", "Quake", "Dam"] and issue["digest"]["comment"] == "Note"
    with pytest.raises(Conflict, match="no article has arrived"):
        send_draft(harness.database, "Morning", now=harness.now)

    harness.publish("Extra news")  # An extra issue soon afterwards replaces no scheduled one.
    send_draft(harness.database, "Morning", now=harness.now)
    assert list(map(list_names, list_issues(harness))) == [["Extra"]]
    assert len(list_issues(harness, advance=DAY)) == 1


def test_a_retry_has_the_edits_of_its_own_issue(harness):
    dam, *_ = publish_stories(harness, queries=("Dam OR Vote",))
    edit(harness, drop=(dam,), comment="First")
    send_draft(harness.database, "Morning", now=harness.now)
    edit(harness, comment="Second")
    harness.receiver.responses = [(502, {})] * 2
    list_issues(harness)
    harness.receiver.responses = []
    (issue,) = list_issues(harness, advance=MIN_RETRY_DELAY)
    assert list_names(issue) == ["Vote"] and issue["digest"]["comment"] == "First"


def test_a_sent_story_comes_again_only_with_what_is_new(harness):
    publish_stories(harness, stories=2)
    list_issues(harness, advance=3700)
    harness.publish("Dam e", "Dam f", "Dam g", about="Dam")
    harness.publish("Vote e", "Vote won by 12 seats", about="Vote")
    harness.publish("Fire e", about="Fire")  # The first issue had no space for this story.
    (issue,) = list_issues(harness, advance=DAY)
    assert [
        ([report["headline"] for report in entry["reports"]], entry["is_update"])
        for entry in list_entries(issue)
    ] == [(["Vote won by 12 seats"], True), (["Fire e"], False)]
    assert issue["text"].count("Update") == 1


def test_a_word_that_several_publishers_add_makes_an_update(harness):
    publish_stories(harness, stories=1)
    list_issues(harness, advance=3700)
    harness.publish("Dam sued e", "Dam sued f", "Dam sued g", "Dam h", about="Dam")
    (issue,) = list_issues(harness, advance=DAY)
    (entry,) = list_entries(issue)
    assert entry["is_update"] and entry["headline"].startswith("Dam sued")


def test_links_are_to_reports_that_differ(harness):
    schedule_in_an_hour(harness)
    items = harness.create_items("Dam a", "Dam b", "Dam c", about="Dam", cosine=0.99)
    items += harness.create_items("Dam inquiry opens", about="Dam", cosine=0.62)
    harness.stages.track(items + harness.create_items("Dam inquiry", about="Dam", cosine=0.65))
    (entry,) = read_draft(harness).digest.chapters[0].entries
    assert entry.articles == 5
    assert ["inquiry" in report.headline for report in entry.reports] == [False, True]


def test_edits_survive_a_restore_and_hold_no_forgotten_text(harness, tmp_path):
    dam, *_ = publish_stories(harness)
    harness.publish("Zanzibar secret", id="secret")
    (chapter,) = read_draft(harness).digest.chapters
    (secret,) = (entry.story for entry in chapter.entries if "Zanzibar" in entry.headline)
    edit(harness, pin=(secret,), drop=(dam,), comment="Kept")
    forget_and_restart(harness, "secret")
    write_backup(harness.state, tmp_path / "backup.zip")
    edit(harness, reset=(dam,), comment="")
    load_backup(harness.state, tmp_path / "backup.zip", True, None)
    draft = read_draft(harness)
    assert draft.digest.comment == "Kept" and draft.edits.dropped == (dam,)
    assert len(draft.digest.list_story_ids()) == 3 and "Zanzibar" not in repr(draft)


def test_invalid_edits_change_nothing(harness):
    dam, *_ = publish_stories(harness, destination="none")
    for error, changes in [
        (NotFound, {"drop": (dam, "missing")}),
        (InvalidInput, {"drop": (dam,), "pin": (dam,)}),
        (InvalidInput, {"drop": (dam,), "comment": "x" * 2001}),
    ]:
        with pytest.raises(error):
            edit(harness, **changes)
    with act_as(Actor(permissions=frozenset({"view", "read"}))), pytest.raises(Forbidden):
        edit(harness, drop=(dam,))
    with pytest.raises(Conflict, match="no destination"):
        send_draft(harness.database, "Morning")
    assert read_draft(harness).edits.edited_at is None


def test_the_command_sends_the_edited_issue(harness, invoke):
    dam, *_ = publish_stories(harness, queries=("Dam OR Vote",))
    edit(harness, drop=(dam,))
    arguments = "briefings", "send", "Morning", "--webhook-url", harness.settings.webhook_url
    result = invoke(*arguments)
    assert result.exit_code == 0, result.output
    assert list(map(list_names, list_issues(harness))) == [["Vote"]]
    assert "no article has arrived" in invoke(*arguments).stderr
