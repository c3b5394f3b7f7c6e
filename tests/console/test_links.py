"""Periods and filters carry over from page to page."""

import json
import re
from datetime import UTC, datetime, timedelta

import pytest
from sqlalchemy import update

from newsprism.console.backend import ConsoleBackend
from newsprism.storage.schema import stories
from tests.console.consoles import (
    create_client,
    extract_links,
    extract_text,
    extract_total,
    iterate_pages,
)
from tests.storage.queries.conftest import store_rows

START = datetime(2026, 3, 1, tzinfo=UTC)
DAY = "since=2026-03-10&to=2026-03-10"


def create_rows(hours):
    """Return a report for each of `hours` after `START`. They form four stories."""
    return [
        {
            "title": f"{'Ford' if hour % 3 else 'Tesla'} notice {hour}",
            "published_at": (START + timedelta(hours=hour)).isoformat(),
            "source": f'The "{hour % 7}" Post',
            "language": "de" if hour % 2 else "en",
            "story": f"story{hour % 4}",
        }
        for hour in hours
    ]


@pytest.fixture(scope="module")
def client(wire_dependencies, tmp_path_factory):
    """Yield a client of 65 days of reports, five hours apart."""
    state = tmp_path_factory.mktemp("links")
    with wire_dependencies(state=state) as dependencies, ConsoleBackend(dependencies) as backend:
        store_rows(dependencies.open_state(create=True), create_rows(range(0, 65 * 24, 5)))
        yield create_client(backend)


def find_link(page, text):
    return extract_links(page, f'href="([^"]*)">{text}')[0]


def test_paging_and_downloads_keep_the_period_while_newer_news_arrives(open_backend):
    backend = open_backend()
    state, client = backend.dependencies.open_state(create=True), create_client(backend)
    store_rows(state, create_rows(range(0, 300, 3)))
    first_page = client.get("/search?days=7")
    response = client.get("/api/articles?days=7&limit=40")
    store_rows(state, create_rows([400]))

    next_url = extract_links(first_page, r'rel="next" href="([^"]*)"')[0]
    pages = [first_page, *iterate_pages(client, next_url)]
    keys = [key for page in pages for key in extract_links(page, r'href="/articles/(\w+)')]
    entries = response.json() + client.get(response.links["next"]["url"]).json()
    download = client.get(find_link(first_page, "CSV").replace("csv", "jsonl"))
    assert len(set(keys)) == extract_total(first_page) == 56
    assert keys == [entry["article"]["key"] for entry in entries]
    assert set(keys) == {json.loads(line)["key"] for line in download.iter_lines()}


@pytest.mark.parametrize("path", ["/?", "/stories?", "/digest?"])
def test_a_story_opens_with_the_count_that_its_list_showed(client, path):
    page = client.get(f"{path}{DAY}&language=en")
    url = extract_links(page, r'href="(/stories/[^"]*)"')[0]
    count = re.search(r'href="/stories/.*?<span>(\d+) articles?<', page.text, re.DOTALL)[1]
    story = client.get(url)
    assert f"{count} of its 78 articles (10 Mar 2026)" in extract_text(story)
    assert "independent source" in story.text and "Every source name" in story.text
    assert "78 articles" in extract_text(client.get(find_link(story, "Show the whole story")))


def test_a_search_keeps_its_filters_in_its_trend_digest_and_watch(client):
    sources = 'source=The "1" Post&source=The "2" Post'
    page = client.get(f"/search?q=Tesla OR Kia&q=notice&topic=news&language=en&{sources}")
    count = extract_total(page)
    assert 0 < count < extract_total(client.get("/search?q=Tesla&language=en"))
    trends = client.get(find_link(page, "Its trend"))
    assert re.findall(r"</th>\s*<td>(\d+)", trends.text) == [str(count)]
    digest = client.get(find_link(page, "Read it as a digest"))
    assert re.findall(r"stor(?:y|ies), (\d+) articles", digest.text) == [str(count)]
    (query,) = extract_links(page, r'name="query" value="([^"]*)"')
    assert extract_total(client.get("/search", params={"q": query})) == count
    assert (
        "10 Mar 2026"
        in client.get(find_link(client.get(f"/search?q=Ford&{DAY}"), "Its trend")).text
    )


def test_adding_a_rival_keeps_the_period(client):
    for url in ("/trends?q=Tesla", "/trends?q=Tesla&q=Ford&q=Kia"):
        assert "the last 30 days" in extract_text(client.get(url))


@pytest.mark.parametrize("days", ["", "&days=7", "&days=0"])
def test_an_invalid_trend_query_is_marked_in_the_form(client, days):
    page = client.get(f"/trends?q=Tesla&q=Ford AND ){days}")
    assert page.status_code == 422 and "<mark>)</mark>" in page.text
    assert re.findall(r'value="([^"]*)"[^>]*aria-invalid', page.text) == ["Ford AND )"]


def test_a_peak_has_its_year_and_the_count_of_its_story(client):
    page = client.get("/trends?q=Ford&days=0&by=month")
    (count,) = re.findall(r"<time>Mar 2026</time>.*?>(\d+) of 99<", page.text)
    story = client.get(extract_links(page, r'</time><p[^>]*><a href="([^"]*)"')[0])
    assert f"{count} of its 78 articles" in extract_text(story)
    assert "partial month" in page.text


def test_a_last_day_before_the_first_is_rejected(client):
    response = client.get("/api/articles?since=2026-03-10&to=2026-03-09")
    assert response.status_code == 422 and "ends before it starts" in response.text


def test_the_front_page_leads_with_the_top_story_although_it_emerged_earlier(open_backend):
    backend = open_backend()
    state = backend.dependencies.open_state(create=True)
    rows = create_rows(range(220, 240))
    for index, row in enumerate(rows):
        row["story"] = "running" if index < 8 else f"new{index}"
    store_rows(state, rows)
    with state.database.write() as connection:
        connection.execute(update(stories).values(emerged=stories.c.first))
        connection.execute(update(stories).where(stories.c.id == "running").values(emerged=0))
    page = create_client(backend).get(f"/?{DAY}")
    ids = extract_links(page, r'<h3[^>]*><a href="/stories/(\w+)')
    assert ids[0] == "running" and len(ids) == 8


def test_an_empty_console_offers_its_destination_and_schedules_with_filters(open_backend, tmp_path):
    client = create_client(open_backend(destination=["desk=http://127.0.0.1:9/hook"]))
    assert '<option value="desk">' in client.get("/watches").text
    page = client.get("/digest?q=Tesla&language=de&source=Blatt&source=Post&copies=false")
    form = page.text.partition('action="/briefings"')[2].partition("</form>")[0]
    fields = {"name": ["Morning"], "destination": ["desk"]}
    for name, value in re.findall(r'type="hidden" name="(\w+)" value="([^"]*)"', form):
        fields.setdefault(name, []).append(value)
    assert not (tmp_path / "state").exists()
    page = client.post("/briefings", data=fields | {"time": "07:00", "day": "mon"})
    assert "Tesla (language de; source Blatt or Post; no copies)" in extract_text(page)
    (briefing,) = client.get("/api/briefings").json()
    assert briefing["subjects"]["sources"] == ["Blatt", "Post"]
