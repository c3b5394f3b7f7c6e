"""Reading operations give the same results through every front end."""

import re
from typing import NamedTuple

import pytest
from sqlalchemy import update

from newsprism.storage.schema import topics
from tests.clustering.synthetic import ArticleFactory, Stages, create_command
from tests.contract.drivers import RequestError

# These headlines are model-written.
FLOOD_REPORTS = [
    {"title": "Danube flood closes Vienna harbour", "source": "BBC Sport"},
    {"title": "Danube flood reaches record height", "url": "https://www.bbc.co.uk/news/1"},
    {"title": "Crue du Danube : Vienne évacue", "language": "fr", "source": "Le Monde"},
    {"title": "Crue du Danube : le port fermé", "language": "fr", "source": "Le Monde"},
]
# In Auckland, all but the first are on 2 January.
FLOOD_TIMES = ["2027-01-01T10:00Z", "2027-01-01T12:00Z", "2027-01-01T13:00Z", "2027-01-01T14:00Z"]


class Newsroom(NamedTuple):
    state_directory: object
    flood: list  # the stored articles of one story, in a topic called Floods
    muted: list  # the stored articles of a muted topic


@pytest.fixture(scope="module")
def newsroom(tmp_path_factory):
    news, state_directory = ArticleFactory(), tmp_path_factory.mktemp("contract")
    flood, gossip = news.create_subject(), news.create_subject()
    with Stages(state=state_directory) as stages:
        for report, time in zip(FLOOD_REPORTS, FLOOD_TIMES, strict=True):
            stages.discover(news.create_articles(flood, cosine=0.97, published_at=time, **report))
        stages.discover(
            news.create_articles(gossip, 3, cosine=0.97, published_at="2026-12-30T12:00Z")
        )
        stages.discover(news.create_unrelated(3, published_at="2026-12-01T12:00Z"))
        articles = stages.export_articles()
        flood_id, muted_id = articles[0].topics[0].id, articles[4].topics[0].id
        stages.curator.apply_command(create_command("rename", flood_id, name="Floods"))
        stages.curator.apply_command(create_command("mute", muted_id))
        with stages.state.database.write() as connection:
            for article, name in zip(articles[7:], ["floods", "Twin", "twin"], strict=True):
                has_id = topics.c.id == article.topics[0].id
                connection.execute(update(topics).where(has_id).values(name=name))
        articles = stages.export_articles()
    return Newsroom(state_directory, articles[:4], articles[4:7])


@pytest.fixture
def front_end(open_front_end, newsroom):
    return open_front_end(state=newsroom.state_directory)


def get_keys(articles):
    return {article.key for article in articles}


def test_search_export_and_trends_apply_the_same_filter(front_end, newsroom):
    keys = [article.key for article in newsroom.flood]
    assert front_end.search("Danube") == keys[::-1]
    assert front_end.search("Danube", language="French") == keys[:1:-1]
    assert front_end.export(language="French") == set(keys[2:])
    assert front_end.count_trends("Danube", "harbour", language="en") == [2, 1]


def test_muted_topics_are_omitted_from_lists_unless_selected(front_end, newsroom):
    flood, muted = newsroom.flood[0], newsroom.muted[0]
    assert front_end.list_topics() == {flood.topics[0].id: 4}
    story_ids = front_end.list_stories().keys()
    assert flood.story.id in story_ids and muted.story.id not in story_ids
    assert muted.story.id in front_end.list_stories(topic=muted.topics[0].id)
    assert front_end.export() > get_keys(newsroom.muted)


def test_dates_are_in_the_configured_time_zone(open_front_end, newsroom):
    front_end = open_front_end(state=newsroom.state_directory, timezone="Pacific/Auckland")
    flood = newsroom.flood[0]
    assert front_end.list_topics(since="2027-01-02") == {flood.topics[0].id: 3}
    assert front_end.list_stories(since="2027-01-02") == {flood.story.id: (2, 3)}
    assert front_end.export(since="2027-01-02") == get_keys(newsroom.flood[1:])


def test_relative_period_ends_at_the_latest_article(front_end, newsroom):
    assert front_end.search("NOT Tesla", days=1) == [
        article.key for article in newsroom.flood[::-1]
    ]


@pytest.mark.parametrize(
    ("period", "message"),
    [
        ({"since": "2027-01-01", "days": 1}, "either since or"),
        ({"since": "2027-01-02", "until": "2027-01-01"}, "ends before it starts"),
        ({"since": "yesterday"}, "like 2027-01-02"),
    ],
)
def test_invalid_period_is_rejected(front_end, period, message):
    with pytest.raises(RequestError, match=message):
        front_end.search("Danube", **period)


def test_lists_count_independent_sources_as_the_export_does(front_end, newsroom):
    story = newsroom.flood[0].story
    assert story.sources == 2
    assert front_end.list_stories()[story.id] == (2, 4)


def test_topic_name_prefers_a_curated_topic_and_ignores_case_and_controls(front_end, newsroom):
    assert front_end.export(topic=" FLOODS\a") == get_keys(newsroom.flood)


@pytest.mark.parametrize(
    ("name", "message"), [("Drought", "o topic has the id"), ("Twin", "everal topics are called")]
)
def test_unresolved_topic_name_is_rejected(front_end, name, message):
    with pytest.raises(RequestError, match=message):
        front_end.export(topic=name)


@pytest.mark.parametrize("open_front_end", ["cli", "pages"], indirect=True)
@pytest.mark.parametrize(("language", "word"), [("en", "flood"), ("fr", "crue")])
def test_keyphrases_are_in_the_name_language(open_front_end, newsroom, language, word):
    front_end = open_front_end(state=newsroom.state_directory, name_language=language)
    assert re.search(word, " ".join(front_end.get_keyphrases(newsroom.flood[0].story.id)), re.I)


@pytest.mark.parametrize("open_front_end", ["cli"], indirect=True)
def test_tables_show_times_in_the_configured_time_zone(open_front_end, newsroom):
    front_end = open_front_end(state=newsroom.state_directory, timezone="Pacific/Auckland")
    story_id = newsroom.flood[0].story.id
    for arguments in (["stories"], ["stories", "show", story_id], ["topics", "show", "Floods"]):
        assert "2027-01-01 23:00" in front_end.run(*arguments)
