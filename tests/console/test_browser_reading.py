"""Lists, periods and counts, in headless Chromium."""

import time

from selenium.webdriver import Keys

from tests.console.browser import resize_viewport
from tests.console.consoles import serve_in_thread
from tests.samples import make_article

# A model wrote all of these texts.
QUAKE = "Earthquake of magnitude 7.1 strikes northern Chile"
FIRES = "Wildfire forces thousands to leave Rhodes"


def create_reports(title, count, day):
    """Return reports with distinct sources and titles, so that none is a copy."""
    return [
        make_article(
            f"{title} ({day}.{n})", source=f"Paper {n}", published_at=f"2026-12-{day}T09:{n:02}Z"
        )
        for n in range(count)
    ]


def test_paging_returns_each_match_once_despite_tied_dates(tab, open_dependencies):
    titles = [f"{'Nikki' if n % 2 else 'Council'} notice {n}" for n in range(90)]
    store_articles(
        open_dependencies, [make_article(title, published_at="2027-01-01") for title in titles]
    )
    with serve_in_thread(open_dependencies()) as client:
        tab.open(client, "/search")
        assert sorted(read_all_pages(tab)) == sorted(titles)
        tab.navigate_via(".query [name=q]", "Nikki")
        assert tab.get_texts("#total") == ["45 articles"]
        assert sorted(read_all_pages(tab)) == sorted(titles[1::2])


def test_period_counts_and_ranking_ignore_invalid_dates(tab, open_dependencies):
    badly_dated = [
        make_article("An undated note"),
        make_article("A note from next year", published_at="2028-01-01"),
    ]
    news = (
        create_reports(QUAKE, 12, 20) + create_reports(QUAKE, 2, 21) + create_reports(FIRES, 4, 21)
    )
    store_articles(open_dependencies, [*news, *badly_dated])
    with serve_in_thread(open_dependencies()) as client:
        tab.open(client)
        assert tab.get_texts("h1") == ["Monday 21 December 2026"]
        assert tab.get_texts("#stories .story .facts b")[:2] == ["12 sources", "4 sources"]

        tab.navigate_via("#stories .story h3 a")
        tab.navigate_via("#by-source h2 a")
        assert len(tab.get_texts(".ranking li")) == 12

        for path in ("/stories", "/digest"):
            tab.open(client, f"{path}?since=2026-12-21&to=2026-12-21")
            assert FIRES in tab.get_texts(".list h3")[0]
            assert tab.get_texts(".list .facts b")[:2] == ["4 sources", "2 sources"]
        assert tab.get_texts("#total") == ["8 articles"]  # The badly dated ones get stream time.

        tab.open(client, "/stories?since=2020-05-01&to=2020-05-02")
        assert tab.wait_for_text(".nothing", "The stored news runs from 20 Dec 2026")
        tab.navigate_via(".nothing a")
        assert tab.get_texts(".list h3")


def test_filter_suggestions_ignore_case_and_excerpt_includes_the_dateline(tab, open_dependencies):
    body = "新华社北京电 国务院今天公布了新的铁路建设计划，预计明年开工。"
    chinese = make_article("铁路计划公布", body=body, source="Xinhua", received_at=time.time())
    store_articles(open_dependencies, [chinese, *create_reports(FIRES, 2, 21)])
    with serve_in_thread(open_dependencies()) as client:
        tab.open(client, "/search")
        tab.find_element(".filters [name=source]").send_keys("xin")
        tab.find_element("datalist option[value=Xinhua]")
        tab.navigate_via(".filters [name=source]", "HUA")
        assert tab.get_texts("#results .excerpt") == [body]

        tab.open(client, "/search")
        tab.find_element("[name=language]").send_keys(Keys.DOWN, Keys.DOWN)
        assert tab.browser.switch_to.active_element.get_attribute("value") == "en"
        assert "language=" not in tab.browser.current_url
        tab.find_element("[name=language]").send_keys(Keys.ENTER)
        tab.wait_for_text("#total", "2 articles")

        resize_viewport(tab.browser, 390, 800)
        client.post("/watches", data={"query": "Rhodes"})
        tab.open(client, "/watches?days=0")
        assert tab.find_element("#results h3").location["y"] < 700


def store_articles(open_dependencies, articles):
    with open_dependencies().open_pipeline() as label:
        label(articles)


def read_all_pages(tab):
    headlines = tab.get_texts("#results h3")
    while tab.get_texts("[rel=next]"):
        tab.navigate_via("[rel=next]")
        headlines += tab.get_texts("#results h3")
    return headlines
