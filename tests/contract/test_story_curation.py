"""Stories are curated alike in the command line, Python, HTTP and the pages."""

import re

import pytest

from newsprism.usecases.curation.stories import rename_story
from tests.contract.drivers import DRIVERS, RequestError, translate_errors
from tests.contract.test_curation import APPLIERS, post_form
from tests.usecases.curation.test_stories import StoryHarness

METHODS = {"merge": "merge_stories", "move": "move_article"}


def apply_decision(front_end, driver, action, subject, **fields):
    path = f"/articles/{subject}/story" if action == "move" else f"/stories/{subject}/{action}"
    if front_end == "cli":
        driver.run("stories", action, subject, *fields.get("articles", fields.values()))
    elif front_end == "python":
        with translate_errors():
            getattr(driver.monitor, METHODS.get(action, f"{action}_story"))(subject, **fields)
    elif front_end == "http":
        driver.request("POST", f"/api{path}", json=fields)
    else:
        post_form(driver, path, fields)


@pytest.mark.parametrize("front_end", DRIVERS)
def test_every_story_decision_is_applied_and_undone(front_end, stages, news, encoder):
    harness = StoryHarness(stages, news)
    original, first, second = harness.export_articles(), harness.first, harness.second
    with DRIVERS[front_end](encoder, state=stages.settings.state) as driver:
        apply_decision(front_end, driver, "rename", second, name="<Rail> strike")
        apply_decision(front_end, driver, "move", original["a5"].key, into=second)
        apply_decision(front_end, driver, "split", second, articles=["a7", "a8"])
        apply_decision(front_end, driver, "merge", first, into=second)
        with pytest.raises(RequestError, match=r"(?i)into itself"):
            apply_decision(front_end, driver, "merge", first, into=second)
        assert [*harness.group_articles().values()] == [(4, "a1 a2 a3 a4 a5 a6"), (2, "a7 a8")]
        assert stages.get_story(first).name == "<Rail> strike"
        for number in "4321":
            APPLIERS[front_end](driver, "undo", decision=number)
    assert harness.export_articles() == original


@pytest.mark.parametrize("text", ["", "rail str"])
def test_the_move_form_offers_the_other_story(stages, news, encoder, text):
    harness = StoryHarness(stages, news)
    harness.apply(rename_story, harness.second, "Rail strike")
    path = f"/articles/{harness.export_articles()['a1'].key}/story"
    with DRIVERS["pages"](encoder, state=stages.settings.state) as driver:
        page = driver.get(path, text=text).text
    assert re.findall(r'name="into" value="(\w+)"', page) == [harness.second]
