import json

import pytest
from click.testing import CliRunner

from newsprism.app.cli.stories import stories
from newsprism.clustering.cluster import SAMPLE_SIZE
from newsprism.core.events import Labeled
from newsprism.tracker.clock import WINDOW_SIZE
from newsprism.tracker.inactive_stories import CLOSING_INTERVAL
from tests.clustering.synthetic import filter_by_class, filter_by_type
from tests.samples import NOW
from tests.tracker.reports import START, create_reports, format_hour, get_story_ids


def test_a_story_emerges_once_at_its_third_source_with_its_evidence(stages, news):
    dam = news.create_subject()
    items = create_reports(news, dam, [0, 1]) + create_reports(news, dam, [2], language="fr")
    assert not filter_by_type(stages.track(items[:2]), "emerging")
    (event,) = filter_by_type(stages.track(items[2:]), "emerging")
    stages.restart()
    assert not filter_by_type(
        stages.track(items + create_reports(news, dam, [3, 4, 5])), "emerging"
    )

    evidence = event.evidence
    assert (evidence.first_report.id, evidence.languages) == ("a1", ["en", "fr"])
    assert evidence.sources == ["Paper 0", "Paper 1", "Paper 2"]
    assert evidence.articles_per_hour == 1.5
    assert stages.get_story(event.story).emerged == START + 2 * 3600


def test_sources_must_fall_within_the_window(open_stages, news):
    stages, dam = open_stages(emerging_sources=2, emerging_hours=5), news.create_subject()
    assert not filter_by_type(stages.track(create_reports(news, dam, [0, 6, 12])), "emerging")
    assert filter_by_type(stages.track(create_reports(news, dam, [13])), "emerging")


@pytest.mark.parametrize(
    ("feeds", "sources"),
    [
        ([("Top", "https://www.bbc.co.uk/1"), ("UK", "http://bbc.com/2"), ("BBC Sport", None)], 1),
        ([("Daily X - World", None), ("The Daily X: Business", None), ("daily x", None)], 1),
        ([(name, f"https://news.google.com/{name}") for name in ("Herald", "Post", "Sun")], 3),
        ([(None, f"https://{name}.blogspot.com/1") for name in ("herald", "post", "sun")], 3),
        ([(None, None)] * 3, 1),
        ([("ABC", f"https://{site}/1") for site in ("abc.es", "abc.net.au", "abc.com.py")], 3),
        ([(site, None) for site in ("abc.es", "abc.net.au", "www.abc.es")], 2),
        ([(name, None) for name in ("The Times", "International Business Times", "Times")], 2),
        ([(name, None) for name in ("Daily News", "Daily Sport", "World News - Daily News")], 2),
        ([(None, f"https://{name}.example/1") for name in ("alpha", "beta", "gamma")], 3),
    ],
)
def test_feeds_of_one_publisher_count_as_one_source(stages, news, feeds, sources):
    dam = news.create_subject()
    events = stages.track(
        [news.create_articles(dam, source=source, url=url)[0] for source, url in feeds]
    )
    assert filter_by_class(Labeled, events)[-1].story.sources == sources
    assert len(filter_by_type(events, "emerging")) == (sources == 3)


def test_update_replaces_its_article_and_older_revisions_are_ignored(stages, news):
    dam = news.create_subject()
    first, second, late = (
        news.create_articles(
            dam, id="x", source="Post", title=f"dam fails at {n}", received_at=NOW + n
        )[0]
        for n in (0, 9, 5)
    )
    outputs = filter_by_class(Labeled, stages.track([first, second, late, first]))
    story = stages.get_story(outputs[-1].story.id)
    assert [article.title for article in outputs[1:]] == [second.article.title] * 3
    assert stages.export_articles() == outputs[-1:]
    assert (story.size, len(story.sources), story.name) == (1, 1, second.article.title)


def test_the_same_id_from_another_source_is_another_article(stages, news):
    stages.track(
        news.create_unrelated(1, id="1", source="Post")
        + news.create_unrelated(1, id="1", source="Sun")
    )
    assert len(stages.export_articles()) == 2


def test_wrong_date_and_backfill_do_not_close_live_stories(stages, news):
    dam = news.create_subject()
    (today,) = get_story_ids(stages.track(create_reports(news, dam, [0])))
    events = stages.track(news.create_unrelated(1, published_at="2203-01-01"))
    old = stages.track(
        news.create_articles(dam, 2, published_at="2019-05-01")
        + news.create_unrelated(150, published_at="2019-05-02")
    )
    assert get_story_ids(old)[0] == get_story_ids(old)[1] != today
    assert not filter_by_type(events + old, "closed")
    assert get_story_ids(
        stages.track(create_reports(news, dam, [2]) + news.create_articles(dam))
    ) == [today, today]


def test_a_late_article_joins_its_story(stages, news):
    ids = get_story_ids(
        stages.track(create_reports(news, news.create_subject(), [20, 22, 1], cosine=0.98))
    )
    assert len(set(ids)) == 1
    assert stages.get_story(ids[0]).first == START + 3600


def test_inactive_stories_close_oldest_first_and_the_live_count_is_bounded(stages, news):
    def count_expected_closed(article_count):
        """At each check, a story closes if it is beyond the horizon of all recent dates."""
        checked_count = article_count - article_count % CLOSING_INTERVAL
        return max(0, checked_count - WINDOW_SIZE - 2 * int(stages.settings.story_hours))

    events = []
    for day in range(30):
        dates = [format_hour(24 * day + index / 2) for index in range(48)]
        events += stages.track([news.create_unrelated(1, published_at=date)[0] for date in dates])
        assert len(filter_by_type(events, "closed")) == count_expected_closed(48 * (day + 1))

    ids, closed_count = get_story_ids(events), 1233
    assert [event.story for event in filter_by_type(events, "closed")] == ids[:closed_count]
    stages.restart()
    statuses = [stages.get_story(id).status for id in ids]
    assert statuses == ["closed"] * closed_count + ["live"] * (30 * 48 - closed_count)


def test_burst_is_relative_to_the_topics_own_average(stages, news):
    def create_hourly_articles(first, last, count):
        return [
            item
            for hour in range(first, last)
            for item in news.create_unrelated(count, published_at=format_hour(hour))
        ]

    assert not filter_by_type(
        stages.track(create_hourly_articles(0, 30, 8) + create_hourly_articles(30, 31, 12)), "burst"
    )
    stages.restart()
    (burst,) = filter_by_type(stages.track(create_hourly_articles(31, 33, 40)), "burst")
    assert (burst.topic, burst.size, burst.expected) == ("news", 20, 8.13)


def test_reach_is_scored_from_the_start_and_learnt_from_closed_stories(stages, news):
    disaster, items = news.create_subject(), []
    for number in range(0, 480, 4):
        items += create_reports(
            news, news.create_subject(disaster, 0.4), [number, number + 0.1, number + 0.2]
        )
        items += create_reports(news, news.create_subject(-disaster, 0.4), [number + 2])
    events = stages.track(items[:400])
    stages.restart()
    scores = [
        item.story.reach for item in filter_by_class(Labeled, events + stages.track(items[400:]))
    ]
    assert 0 < scores[0] < 1 and None not in scores
    assert min(scores[-40::4]) > max(scores[-37::4])


def test_the_command_lists_stories_by_sources_and_shows_a_timeline(stages, news):
    def run_command(*arguments):
        options = ["--state", str(stages.settings.state)]
        return CliRunner().invoke(stories, [*arguments, *options], catch_exceptions=False).stdout

    ids = get_story_ids(
        stages.track(
            create_reports(news, news.create_subject(), [0])
            + create_reports(news, news.create_subject(), [9, 7, 8])
        )
    )
    assert [line.split()[0] for line in run_command("list").splitlines()[1:]] == [ids[1], ids[0]]
    for filter_options in (["--emerging"], ["--hours", "3"], ["--source", "Paper 8"]):
        assert [
            item["id"] for item in json.loads(run_command("list", "--json", *filter_options))
        ] == [ids[1]]
    timeline = json.loads(run_command("show", ids[1], "--json"))["timeline"]
    assert [item["source"] for item in timeline] == ["Paper 7", "Paper 8", "Paper 9"]


def test_time_range_of_a_large_story_is_recomputed_after_an_edit(stages, news):
    dam, page = (
        news.create_subject(),
        {"id": "x", "url": "https://post.example/1", "published_at": format_hour(9)},
    )
    stages.track(news.create_articles(dam, SAMPLE_SIZE + 5, published_at=format_hour(1)))
    (story,) = get_story_ids(stages.track(news.create_articles(dam, title="dam fails", **page)))
    assert stages.get_story(story).last == START + 9 * 3600
    stages.track(news.create_articles(-dam, title="dam fails to sell", received_at=NOW + 1, **page))
    assert (stages.get_story(story).size, stages.get_story(story).last) == (
        SAMPLE_SIZE + 5,
        START + 3600,
    )


@pytest.mark.parametrize(
    ("languages", "titles", "story_count"),
    [
        (("en", "en"), ("pension overhaul urged", "pension age may go"), 1),
        (("en", "en"), ("pension overhaul urged", "retirement age may go"), 2),
        (("ha", "om"), ("fansho", "soorama"), 2),
    ],
)
def test_low_cosine_needs_a_shared_term(open_stages, news, languages, titles, story_count):
    stages = open_stages(is_fitted=True)
    subject = news.create_subject()
    items = [
        news.create_articles(subject, cosine=cosine, language=language, title=title)[0]
        for cosine, language, title in zip((1, 0.54), languages, titles, strict=True)
    ]
    assert len(set(get_story_ids(stages.track(items)))) == story_count
