from msgspec.structs import replace

from newsprism.core.events import Translation
from tests.clustering.synthetic import as_known, filter_by_type
from tests.samples import NOW


def get_story_name(stages):
    (story_name,) = {article.story.name for article in stages.export_articles()}
    return story_name


def test_story_name_is_the_most_typical_untruncated_headline(stages, news):
    dam = news.create_subject()
    typical = news.create_articles(
        dam, cosine=1, title="dam fails after ..."
    ) + news.create_articles(dam, cosine=0.97)
    stages.track(news.create_articles(dam, 4, cosine=0.85) + typical)
    assert get_story_name(stages) == typical[1].article.title


def test_headline_without_shared_terms_does_not_name_a_story(stages, news):
    dam, titles = news.create_subject(), ["dam fails", "dam fails after days of rain"]
    items = [news.create_articles(dam, title=title)[0] for title in titles]
    stages.track(items + news.create_articles(dam, cosine=1, title="moon landing praised"))
    assert get_story_name(stages) in titles


def test_one_english_article_names_a_story_of_any_size(stages, news):
    dam = news.create_subject()
    stages.track(news.create_articles(dam, 300, language="fr"))
    (english,) = news.create_articles(dam)
    assert [event.name for event in filter_by_type(stages.track([english]), "renamed")] == [
        get_story_name(stages)
    ]
    stages.track(news.create_articles(dam, 310, language="fr"))
    assert get_story_name(stages) == english.article.title


def test_a_translated_headline_names_a_story(stages, news):
    items = as_known(news.create_articles(news.create_subject(), 2, language="fr"))
    stages.store([items[0], replace(items[1], translation=Translation("translated", "Dam fails"))])
    assert get_story_name(stages) == "Dam fails"


def test_preferred_language_overrides_english_once_available(open_stages, news):
    stages, dam = open_stages(name_language="de"), news.create_subject()
    french, english, german = (
        news.create_articles(dam, language=code)[0] for code in ("fr", "en", "de")
    )
    for item in (french, english, german):
        stages.track([item])
        assert get_story_name(stages) == item.article.title


def test_story_is_renamed_when_an_edit_removes_its_naming_article(stages, news):
    dam, page = news.create_subject(), {"id": "x", "url": "https://post.example/1"}
    stages.track(
        [
            *news.create_articles(dam, title="dam fails", **page),
            remaining := news.create_articles(dam)[0],
        ]
    )
    stages.track(news.create_articles(-dam, title="dam fails to sell", received_at=NOW + 1, **page))
    assert [article.story.name for article in stages.export_articles()] == [
        "dam fails to sell",
        remaining.article.title,
    ]


def test_tangential_articles_of_one_publisher_do_not_name_a_story(stages, news):
    dam = news.create_subject()
    jokes = [f"workers joke about dam selfies {word}" for word in ("online", "again", "daily")]
    tangential = [
        news.create_articles(dam, cosine=0.97, title=title, source="Gossip")[0] for title in jokes
    ]
    titles = ["dam fails, town flooded", "town flooded as dam fails", "flooded town: dam fails"]
    reports = [news.create_articles(dam, title=title, source=title)[0] for title in titles]
    stages.track(tangential + reports)
    assert get_story_name(stages) in titles
