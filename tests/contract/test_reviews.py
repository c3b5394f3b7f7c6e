"""Profiles and annotations behave the same through the command line, HTTP and the pages."""

import json

import pytest

from newsprism.usecases.watches import add_watch
from tests.contract.drivers import CommandLineDriver, HttpDriver

pytestmark = pytest.mark.parametrize("open_front_end", ["cli", "http", "pages"], indirect=True)


def test_edited_profile_and_verdict_reach_search_trends_and_the_queue(open_front_end, stages, news):
    titles = ["Shell drills", "Shell found on a beach", "RDSA cuts jobs", "Shell company fined"]
    stages.track(
        [
            item
            for title in titles
            for item in news.create_articles(news.create_subject(), title=title)
        ]
    )
    kept, rejected, aliased, _ = (article.key for article in stages.export_articles())
    id = add_watch(stages.state.database, "Shell", name="Oil").id
    driver, query = open_front_end(state=stages.settings.state), "Shell NOT company"
    if isinstance(driver, CommandLineDriver):
        driver.run("watches", "change", "Oil", query=query, alias="RDSA", role="client")
        driver.run("review", "mark", rejected, watch="Oil", relevance="irrelevant")
        driver.run("review", "mark", kept, "--reviewed", tag="Q4", note="Call")
        queue = [
            entry["view"]["article"]["key"] for entry in json.loads(driver.run("review", "--json"))
        ]
        assert "Call" in driver.run("review", "show", kept) and "q4" in driver.run("review", "tags")
    elif isinstance(driver, HttpDriver):
        profile = {"query": query, "aliases": ["RDSA"], "role": "client"}
        assert driver.request("PATCH", "/api/watches/Oil", json=profile).json()["role"] == "client"
        for change in (
            {"articles": [rejected], "watch": "Oil", "relevance": "irrelevant"},
            {"articles": [kept], "reviewed": True, "add_tags": ["Q4"], "note": "Call"},
        ):
            driver.request("POST", "/api/review", json=change)
        queue = [entry["entry"]["article"]["key"] for entry in driver.get("/api/review").json()]
        assert "Call" in driver.get(f"/api/articles/{kept}/annotations").text
    else:
        for path, data in (
            (f"/watches/{id}", {"name": "Oil", "query": query, "role": "client"}),
            (f"/watches/{id}/aliases", {"other": "RDSA"}),
            (f"/watches/{id}/answers", {"asked": [kept, rejected], "relevant": kept}),
            ("/review", {"article": kept, "operation": "reviewed"}),
            ("/review", {"article": kept, "tags": "Q4", "note": "Call"}),
        ):
            driver.request("POST", path, data=data)
        queue = driver.find_all(r'href="/articles/(\w+)', "/review")
        assert ">Call<" in driver.get(f"/articles/{kept}").text
        assert f'value="relevant:{id}"' in driver.get(f"/articles/{rejected}").text
    assert queue == [aliased]
    assert set(driver.search("watch:Oil")) == {kept, aliased}
    assert driver.count_trends("watch:Oil", "tag:q4") == [2, 1]
