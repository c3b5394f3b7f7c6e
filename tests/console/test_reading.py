import csv
import io
import json
import re

import pytest
from openpyxl import load_workbook

from newsprism.console.rendering import detect_text_direction
from tests.console.consoles import (
    EARTHQUAKE_IDS,
    create_client,
    extract_links,
    extract_text,
    extract_total,
    iterate_pages,
)
from tests.samples import NOW, make_article

PAGES = ["/", "/stories", "/topics", "/search", "/trends", "/watches", "/digest", "/feeds", "/api"]
HOSTILE = {
    "title": 'Volcano <script>alert(1)</script> &lt;img src=x onerror=alert(1)&gt; "erupts" *now*',
    "body": "Lava &lt;/p&gt;&lt;script&gt;alert(1)&lt;/script&gt; covers the village.",
    "url": "javascript:alert(1)",
    "source": '"&gt;&lt;svg onload=alert(1)&gt;',
}
OWN_SCRIPT = re.compile(r'<script src="/static/(console|review)\.js" defer></script>')


def crawl(client, *starts):
    """Return one linked page for each distinct path and last parameter."""
    queue, visited, pages = ["/", *starts], set(), {}
    while queue:
        url = queue.pop()
        signature = re.sub(r"\?.*&|=[^&]*|[0-9a-f]{12,}", "", url)
        if signature not in visited:
            visited.add(signature)
            response = client.get(url).raise_for_status()
            if response.headers["content-type"].startswith("text/html") and "/api/" not in url:
                pages[url] = OWN_SCRIPT.sub("", response.text)
                queue += extract_links(response)
    return pages


def search(client, q, **filters):
    return client.get("/api/search", params={"q": q, **filters}).raise_for_status().json()


def test_every_link_resolves_and_no_page_loads_external_resources(read_only_client):
    pages = crawl(read_only_client, "/trends?q=Chile&q=NATO")
    assert {url.partition("?")[0] for url in pages} > {*PAGES, "/topic", "/history", "/beats"}
    for page in pages.values():
        assert not re.search(r'<script|src="[^/]|<link[^>]*href="[^/]', page)
        assert set(re.findall(r'href="#([^"]*)"', page)) <= set(re.findall(r'id="([^"]*)"', page))


def test_a_phrase_in_one_language_finds_the_others_and_nothing_else(read_only_client):
    entries = search(read_only_client, 'about:"Erdbeben in Chile"', limit=5)
    assert {entry["article"]["id"] for entry in entries} <= EARTHQUAKE_IDS
    assert len({entry["article"]["language"] for entry in entries}) >= 3
    assert entries[0]["score"] >= entries[-1]["score"] >= 1
    assert search(read_only_client, "Tesla") == []


def test_a_search_shows_what_matched_and_how_it_was_read(read_only_client):
    response = read_only_client.get("/api/search?q=algeciras")
    assert {entry["article"]["id"] for entry in response.json()} == {"s41", "s47"}
    assert all(
        "Algeciras" in entry["sentence"] and entry["score"] == 1 for entry in response.json()
    )
    (read_as,) = json.loads(response.headers["X-Read-As"])
    page = extract_text(read_only_client.get("/search?q=algeciras"))
    assert read_as in page and all(entry["sentence"] in page for entry in response.json())


def test_matched_spelling_can_be_excluded(open_backend):
    titles = {"en": "Trump signs the bill", "ru": "Трамп подписал закон"}
    client = create_client(
        open_backend([make_article(t, language=code) for code, t in titles.items()])
    )
    page = client.get("/search?q=Trump")
    assert extract_total(page) == 2
    assert client.get("/api/explain?q=Trump").json()[0]["spellings"] == {"Trump": ["Трамп"]}
    (without,) = extract_links(page, r'href="([^"]*)" title="Leave out this spelling"')
    assert extract_total(client.get(without)) == 1 and titles["en"] in extract_text(
        client.get(without)
    )


def test_invalid_query_is_rendered_with_the_error_position_marked(read_only_client):
    query = {"q": "Chile AND ) rail"}
    page, response = (
        read_only_client.get("/search", params=query),
        read_only_client.get("/api/search", params=query),
    )
    assert page.status_code == response.status_code == 422
    assert 'value="Chile AND ) rail"' in page.text and "<mark>)</mark>" in page.text
    assert response.json()["position"] == 10


def test_filters_ignore_case_and_suggest_values(read_only_client):
    source = search(read_only_client, "algeciras")[0]["article"]["source"]
    assert search(read_only_client, "algeciras", source=source.upper())
    suggestions = read_only_client.get(
        "/api/suggestions", params={"field": "source", "text": source[1:-1]}
    )
    assert source in [choice["value"] for choice in suggestions.json()]


def test_topic_suggestions_include_unlisted_topics(open_backend):
    client = create_client(open_backend([make_article("Knitting club turns fifty")]))
    assert client.get("/api/topics").json() == []
    (suggestions,) = client.get("/api/suggestions?field=topic&text=NITTING").json()
    assert client.get(f"/api/topics/{suggestions['value']}").json()["articles"] == 1


def test_empty_period_shows_the_stored_time_range(read_only_client):
    for path in ("/", "/stories", "/topics", "/search", "/digest"):
        page = read_only_client.get(path, params={"since": "2020-05-01", "to": "2020-05-02"})
        assert extract_total(page) == 0
        assert "The stored news runs from 1 Jan 2027 to 2 Jan 2027" in extract_text(page)


def test_sections_are_shown_and_filter_every_list(read_only_client):
    stories = read_only_client.get("/api/stories?section=sport").json()
    assert stories and {story["section"]["id"] for story in stories} == {"sport"}
    page = extract_text(read_only_client.get("/stories?section=Sport"))
    assert f"Sport › {stories[0]['topic']['name']}" in page and "Chile" not in page


def test_trends_agree_with_search_on_the_page_and_in_files(read_only_client):
    parameters = {"q": ["Chile", "Algeciras"]}
    totals = [len(search(read_only_client, query)) for query in parameters["q"]]
    series = read_only_client.get("/api/trends", params=parameters).json()["series"]
    assert [item["articles"] for item in series] == totals
    page = read_only_client.get("/trends", params=parameters)
    assert page.text.count("<polyline points") == 2
    for url, total in zip(extract_links(page, r'<i></i><a href="([^"]*)"'), totals, strict=True):
        assert extract_total(read_only_client.get(url)) == total
    as_csv, as_sheet = (
        read_only_client.get(url) for url in extract_links(page, r'href="(/api/trends[^"]*)"')
    )
    rows = csv.DictReader(io.StringIO(as_csv.content.decode("utf-8-sig")))
    assert sum(int(row["articles"]) for row in rows) == sum(totals)
    assert load_workbook(io.BytesIO(as_sheet.content)).sheetnames


def test_a_label_is_explained_by_examples_or_by_other_members(read_only_client):
    for status in ("known", "new"):
        topic = read_only_client.get("/api/topics", params={"status": status}).json()[0]["id"]
        key = read_only_client.get("/api/articles", params={"topic": topic}).json()[0]["article"][
            "key"
        ]
        examples = read_only_client.get(f"/api/articles/{key}").json()["examples"]
        assert examples and key not in [example["key"] for example in examples]
        assert all(bool(example["key"]) == (status == "new") for example in examples)


def test_a_known_topic_without_articles_has_a_page(read_only_client):
    unused = read_only_client.get("/topics?show=known").text.partition('id="unused"')[2]
    page = read_only_client.get(re.search(r'href="([^"]*)"', unused)[1])
    assert "No article has this topic yet" in page.text and "Watch this topic" in page.text


@pytest.mark.parametrize(
    ("path", "status", "message"),
    [
        ("/stories/none", 404, "o story has"),
        ("/articles/not-a-key", 404, "o article has"),
        ("/search?q=x&story=none", 404, "o story has"),
        ("/search?q=x&since=yesterday", 422, "like 2027-01-02"),
        ("/search?q=x&until=0001-01-01T00:00%2B09:00", 422, "like 2027-01-02"),
        ("/stories?since=2027-01-03&to=2027-01-01", 422, "ends before it starts"),
        ("/stories?days=-1", 422, "“days” must be 0 or more"),
        ("/stories?days=1&days=2", 422, "only once"),
        ("/topics?langauge=fr", 422, "no parameter “langauge”"),
        ("/search?q=" + "x" * 5000, 422, "characters"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_invalid_url_has_the_same_error_on_a_page_and_in_the_api(
    read_only_client, path, status, message
):
    page, response = read_only_client.get(path), read_only_client.get(f"/api{path}")
    assert page.status_code == response.status_code == status
    assert message in extract_text(page) and message in response.json()["detail"]


def test_no_parameter_or_field_of_the_api_is_ignored(read_only_client):
    assert read_only_client.get("/api/articles?format=csv").status_code == 422
    assert sum(read_only_client.get("/api/volume?q=algeciras").json()["counts"]) == 2
    response = read_only_client.post("/api/watches", json={"query": "x", "strictnes": 2})
    assert response.status_code == 422 and "strictnes" in response.json()["detail"]


def test_the_api_describes_every_type_that_it_names(read_only_client):
    response = read_only_client.get("/api/openapi.json")
    named = set(re.findall(r"#/components/schemas/(\w+)", response.text))
    assert (
        {"LabelResult", "Story", "Watch"} < named <= response.json()["components"]["schemas"].keys()
    )


def test_an_absent_state_shows_empty_pages_and_then_fills(open_backend, tmp_path):
    client = create_client(open_backend())
    assert "No articles yet" in client.get("/").text
    for path in [
        *PAGES,
        "/search?q=x",
        "/search?q=a+phrase+by+meaning",
        "/trends?q=x",
        "/api/digest",
    ]:
        client.get(path).raise_for_status()
    assert client.get("/api/topics").json() == []
    assert client.post("/api/label", json={"title": "NATO summit opens"}).json()["stored"] is False
    assert not (tmp_path / "state").exists()

    open_backend([make_article("Beekeepers lose half their hives")])
    assert "Beekeepers lose half their hives" in client.get("/").text


def test_tied_dates_and_arrivals_do_not_disturb_paging(open_backend):
    def create_articles(numbers):
        return [make_article(f"Notice {n}", id=n, published_at="2027-01-01") for n in numbers]

    backend = open_backend(create_articles(range(45)))
    keys = []
    for page in iterate_pages(create_client(backend), "/search"):
        keys += extract_links(page, r'href="/articles/(\w+)"')
        backend.ingestion.store(create_articles([100 + len(keys)]))
    assert len(keys) == len(set(keys)) == 45


def test_undated_and_future_rows_do_not_move_the_front_page(open_backend):
    dates = ["2013-12-31T10:00Z", "2013-12-31T23:30Z", "2014-01-01T09:00Z", None, "2027-06-01"]
    stored = [
        make_article(f"Bulletin {n}", published_at=published_at)
        for n, published_at in enumerate(dates)
    ]
    page = create_client(open_backend(stored, timezone="Europe/Paris")).get("/?days=7")
    assert "Wednesday 1 January 2014" in page.text and "Bulletin 0" in page.text
    assert ">1 Jan, 00:30<" in page.text and ">31 Dec 2013, 11:00<" in page.text


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("Microsoft Windows تعلن", "ar", "rtl"),
        ("BBC: ראש הממשלה התפטר", None, "rtl"),
        ("عرب is the word for Arabs", "en", "ltr"),
        ("Romanisé, sans lettres arabes", "ar", "ltr"),
    ],
)
def test_text_runs_in_the_direction_of_its_language(text, language, expected):
    assert detect_text_direction(text, language) == expected


def test_markup_is_escaped_and_extreme_dates_render(open_backend):
    dates = ["1901-01-01", "2203-01-01", "2027-06-01", None]
    stored = [
        make_article(**HOSTILE, id=n, published_at=published_at, received_at=NOW)
        for n, published_at in enumerate(dates)
    ]
    client = create_client(open_backend(stored, timezone="America/Lima"))
    client.post("/watches", data={"query": '"<script>alert(1)</script>"'}).raise_for_status()
    pages = "".join(crawl(client, "/search?q=volcano&source=%22><script>").values())
    assert "&lt;img src=x onerror" in pages
    assert not re.search(r"<script|<img src=x|<svg onload|javascript:", pages)
