"""Entities, tone and their curation give the same results through every front end."""

import io
import json
import re

import msgspec
import pytest
from openpyxl import load_workbook

from tests.contract.drivers import (
    CommandLineDriver,
    HttpDriver,
    PythonDriver,
    RequestError,
    translate_errors,
)
from tests.linking.tagged import create_tagged

TEXTS = ["[Nvidia-] is sued by [AMD]", "Chips\n[Nvidia+] thrives in [#Taiwan].", "[輝達-]被告"]


@pytest.fixture
def keys(stages, news):
    items = [create_tagged(news, text) for text in TEXTS]
    stages.track(items)
    return [item.article.key for item in items]


@pytest.fixture
def driver(open_front_end, stages, keys):
    return open_front_end(state=stages.settings.state)


def list_entities(driver, **filters):
    """Return the article count and the negative count, by name."""
    if isinstance(driver, CommandLineDriver):
        items = json.loads(driver.run("entities", "--json", **filters))
    elif isinstance(driver, PythonDriver):
        items = msgspec.to_builtins(driver.monitor.entities(**filters))
    elif isinstance(driver, HttpDriver):
        items = driver.get("/api/entities", **filters).json()
    else:
        pattern = (
            r'<li>\s*<a href="/entities/.*?<bdi>(.*?)</bdi>.*?aria-label="(\d+) (\w+).*?<b>(\d+)'
        )
        rows = driver.find_all(pattern, "/entities", **filters)
        return {
            name: (int(total), int(count) * (unit == "negative"))
            for name, count, unit, total in rows
        }
    return {
        item["name"]: (item["articles"], (item["tone"] or {}).get("negative", 0)) for item in items
    }


def decide(driver, action, subject, **fields):
    """Apply `action` to the entity or article `subject`. `fields` are in positional order."""
    values = [value[0] if isinstance(value, list) else value for value in fields.values()]
    path = f"/articles/{subject}/tone" if action == "tone" else f"/entities/{subject}/{action}"
    if isinstance(driver, CommandLineDriver):
        driver.run("entities", action, subject, *values)
    elif isinstance(driver, PythonDriver):
        names = {"tone": "override_tone", "merge": "merge_entities"}
        with translate_errors():
            getattr(driver.monitor, names.get(action, f"{action}_entity"))(subject, *values)
    elif isinstance(driver, HttpDriver):
        driver.request("POST", f"/api{path}", json=fields)
    else:
        names = {"into": "other", "spellings": "spelling"}
        driver.request("POST", path, data={names.get(name, name): fields[name] for name in fields})


def test_counts_follow_filters_and_decisions(driver, keys):
    assert list_entities(driver, tone="positive") == {"Nvidia": (1, 0), "Taiwan": (1, 0)}

    decide(driver, "merge", "輝達", into="Nvidia")
    decide(driver, "rename", "輝達", name="Nvidia Group")
    decide(driver, "tone", keys[1], entity="輝達", tone="negative")
    assert list_entities(driver, type="organization") == {"Nvidia Group": (3, 3), "AMD": (1, 0)}
    assert set(driver.search("Nvidia tone:negative")) == set(keys)

    decide(driver, "split", "Nvidia", spellings=["輝達"])
    assert list_entities(driver, entity="輝達") == {"輝達": (1, 1)}
    with pytest.raises(RequestError, match="entity has the id or name Intel"):
        decide(driver, "merge", "AMD", into="Intel")


@pytest.mark.parametrize("open_front_end", ["pages"], indirect=True)
def test_pages_show_tone_with_its_evidence(driver, keys):
    evidence = "<mark>Nvidia</mark> thrives in Taiwan."
    entity_page = driver.get("/entities/nvidia").text

    assert evidence in entity_page
    assert re.search(r'id="co-mentions".*<bdi>AMD</bdi>', entity_page, re.DOTALL)
    assert evidence in driver.get(f"/articles/{keys[1]}").text
    assert "Articles per" in driver.get("/entities/Taiwan").text
    assert 'class="badge tone-positive"' in driver.get("/search", q="Nvidia").text
    assert "1 negative</a>" in driver.get("/trends", q="Nvidia").text
    assert "Tone: 1 negative, 0 neutral, 1 positive" in driver.get("/digest", q="Nvidia").text


@pytest.mark.parametrize("open_front_end", ["cli"], indirect=True)
def test_trends_digests_and_sheets_have_tone_and_co_mentions(driver, tmp_path):
    (series,) = json.loads(driver.run("trends", "Nvidia", "--json"))["series"]
    driver.run("export", out=tmp_path / "articles.xlsx")
    workbook = load_workbook(io.BytesIO((tmp_path / "articles.xlsx").read_bytes()))
    first = dict(zip(*list(workbook["Articles"].values)[:2], strict=True))

    assert (
        series["tone"]
        == series["points"][-1]["tone"]
        == {"negative": 1, "neutral": 0, "positive": 1}
    )
    assert [entity["name"] for entity in series["co_mentions"]] == ["AMD"]
    assert "AMD (1)" in driver.run("trends", "Nvidia")
    assert "Tone: 1 negative, 0 neutral, 1 positive" in driver.run("digest", query="Nvidia")
    assert "Nvidia thrives in Taiwan." in driver.run("entities", "show", "Nvidia")
    assert (first["entities"], first["negative_towards"]) == ("Nvidia; AMD", "Nvidia")
    assert list(workbook["Entities"].values)[1][:7] == (
        "Nvidia",
        "organization",
        2,
        1,
        0,
        1,
        "AMD (1)",
    )
