"""A feed entry in the state, before and after its page is read."""

from msgspec.structs import replace

from newsprism.intake.page_jobs import create_pending_page
from newsprism.intake.page_text import add_page_text
from newsprism.storage import pending_pages
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.search import search
from newsprism.storage.queries.text_extents import PartialTexts
from tests.intake.web_site import PARAGRAPHS, TEASER, TITLE
from tests.notifier.harness import COOLDOWN, forget_and_restart, get_titles

# With a row number for an id, only similar texts count as one article.
ENTRY = {"id": "7", "source": "Courier", "url": "https://courier.example/a", "from_feed": True}


def search_with_counts(harness, query):
    with harness.open_reader() as reader:
        result = search(reader, Filter(queries=(query,)))
    articles = [(view.article.title, view.article.text_extent) for view in result.page.items]
    return articles, result.explanations[0].partial_texts


def test_page_text_alerts_once_and_outlasts_later_teasers(harness_per_database):
    harness = harness_per_database
    harness.add_watch("Zentavia")
    harness.add_watch("Brenwick")
    harness.run_notifier()

    def track_and_notify(items):
        harness.stages.track(items)
        return get_titles(harness.run_notifier(advance=COOLDOWN))

    def create_entry(title, teaser):
        return harness.create_items(title, body=teaser, about="dam", **ENTRY)

    (entry,) = create_entry(TITLE, TEASER)
    page = replace(entry, article=add_page_text(entry.article, PARAGRAPHS, False))
    assert track_and_notify([entry]) == [[TITLE]]
    assert search_with_counts(harness, "Brenwick") == ([(TITLE, "teaser")], PartialTexts(0, 1))
    assert track_and_notify([page, entry]) == [[TITLE]]
    assert track_and_notify([entry, *create_entry(TITLE, f"{TEASER} More soon.")]) == []
    assert search_with_counts(harness, "Zentavia") == ([(TITLE, "full")], PartialTexts(0, 0))
    harness.stages.track(create_entry(f"{TITLE} village", TEASER))
    assert search_with_counts(harness, "Zentavia")[0] == [(f"{TITLE} village", "full")]


def test_forgetting_an_article_cancels_its_pending_page(harness):
    (entry,) = harness.create_items(TITLE, body=TEASER, **ENTRY)
    harness.stages.track([entry])
    with harness.database.write() as connection:
        pending_pages.add_pages(connection, [create_pending_page(entry.article, "feed", None)])
    forget_and_restart(harness, "7")
    with harness.database.read() as connection:
        assert pending_pages.list_jobs(connection, ["feed"]) == []
