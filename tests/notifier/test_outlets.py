import io
import json
from datetime import UTC

import pytest
from openpyxl import Workbook

from newsprism.core.access import Actor, act_as
from newsprism.core.outlets import Outlet
from newsprism.errors import InvalidInput
from newsprism.intake.outlet_files import parse_audience, read_outlet_file
from newsprism.rendering.alerts.layout import render_digest
from newsprism.storage.queries.counts import count_by_facet
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.trends import compute_trends
from newsprism.usecases.changes import list_changes
from newsprism.usecases.digest_subjects import Subjects
from newsprism.usecases.digests import compile_digest
from newsprism.usecases.maintenance import create_backup, restore_backup
from newsprism.usecases.outlets import import_outlets, list_outlets, measure_reach
from newsprism.usecases.projects import add_project
from newsprism.usecases.selection import Selection

TABLE = b"""Outlet,Website,Country,Tier,Audience
Harbour Post,harbourpost.com,Ireland,2,500
Valley Times,https://www.valleytimes.com/,US,1,"1,000"
Radio Nord,,DE,3,
Valley Times Sport,sport.valleytimes.com,US,3,10
"""


def create_workbook():
    workbook, file = Workbook(), io.BytesIO()
    for row in (["Media list"], [], ["Outlet", "Country", "Tier", "Reach (monthly)"]):
        workbook.active.append(row)
    workbook.active.append(["Süd Post", "Germany", 1, 1_200_000.4])
    workbook.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    "content",
    [
        create_workbook(),
        '\ufeffOutlet,Country,Tier,Audience\r\nSüd Post,DE,1,"1,200,000"\r\n,,,\r\n'.encode(),
        "sep=;\nMedium;Land;Tier;Reichweite\nSüd Post;Deutschland;Tier 1;1.200.000\n".encode(),
        "Name\tNotes\tCountry\tTier\tUVM\n Süd Post \t\tdeu\tA\t1,2 Mio.\n".encode("utf-16"),
    ],
    ids=["xlsx", "utf-8-sig", "semicolons", "utf-16"],
)
def test_file_variants_give_the_same_outlet(content):
    assert read_outlet_file(content) == [Outlet("Süd Post", None, "DE", 1, 1_200_000)]


@pytest.mark.parametrize(
    "text",
    ["1 200 000", "1.2M", "1.200m", "120万", "1,200k", "1.2E+06", "12,00,000", "1,200,000.00"],
)
def test_audience_formats(text):
    assert parse_audience(text) == 1_200_000


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "no outlets"),
        (b"a,b\n1,2\n", "no column is called outlet"),
        (b"Outlet,Notes\nPost,x\n", "no column is called country"),
        (b"Outlet,Tier\nPost,1\nTimes,top\n", "line 3: tier must be"),
        (b"Outlet,Audience\nPost,-5\n", "line 2: audience must be"),
        (b"Outlet,Audience\nPost,1e99\n", "line 2: audience must be"),
        (b"Outlet,Country\nPost,Atlantis\n", "line 2: country must be"),
    ],
)
def test_invalid_file_names_its_cause(content, message):
    with pytest.raises(InvalidInput, match=message):
        read_outlet_file(content)


def test_reach_counts_each_outlet_once_and_keeps_unknown_rows(harness_per_database, tmp_path):
    harness = harness_per_database
    harness.publish("Acme hires", source="VT Business", url="https://eu.valleytimes.com/1")
    harness.publish("Acme expands", source="The Valley Times - World", url=None)
    harness.publish("Acme moves", source="Radio Nord", url="https://rn.com/1")
    harness.publish("Acme sells", source="Harbour Post", url="https://otherharbour.com/1")
    harness.publish("Acme buys", source=None, url=None)
    with act_as(Actor(name="ann")):
        change = import_outlets(harness.database, TABLE)
    assert (change.outlets, change.duplicates[0].same_as) == (3, "Valley Times")
    with pytest.raises(InvalidInput):
        import_outlets(harness.database, b"Outlet,Tier\nPost,top\n")
    create_backup(harness.state, tmp_path / "backup.zip")
    import_outlets(harness.database, b"Outlet,Tier\nPost,1\n")
    restore_backup(harness.state, tmp_path / "backup.zip", True, None)
    with harness.open_reader() as reader:
        reach = measure_reach(reader, Selection())
        assert list_changes(reader).items[0].author == "ann"
        assert count_by_facet(reader, facet="source").unknown == 1
        assert count_by_facet(reader, Filter(queries=("Acme",)), "country").unknown == 5
        (series,) = compute_trends(reader, ["Acme"], Filter(), "day", UTC).series
        assert series.unknown["country"] == 5
    assert (reach.articles, reach.reach, reach.articles_without_audience) == (5, 1000, 3)
    assert [(row.value, row.articles) for row in reach.by_outlet] == [
        ("Valley Times", 2),
        ("Radio Nord", 1),
        ("Harbour Post (otherharbour.com)", 1),
        (None, 1),
    ]
    rows = [(row.value, row.articles, row.reach) for row in reach.by_country]
    assert rows == [("US", 2, 1000), ("DE", 1, None), (None, 2, None)]
    add_project(harness.database, "Other")
    with act_as(Actor(project="other")), harness.open_reader() as reader:
        assert list_outlets(reader) == []


def test_digest_leads_with_the_best_outlet(harness):
    harness.publish(*(f"Acme recalls kettles in region {n}" for n in "ABCDEFGHIJ"), about="recall")
    harness.publish(
        "Acme kettle recall widens", about="recall", cosine=0.7, source="Harbour Post", url=None
    )
    harness.publish("Why Acme recalls kettles", about="recall", url="https://valleytimes.com/1")
    import_outlets(harness.database, TABLE)
    with harness.open_reader() as reader:
        digest = compile_digest(reader, Subjects(queries=("Acme",)), Selection())
    assert [report.headline for report in digest.chapters[0].entries[0].reports[:2]] == [
        "Why Acme recalls kettles",
        "Acme kettle recall widens",
    ]
    assert "audience unknown for 10 articles" in render_digest(digest, "markdown", UTC)
    assert digest.chapters[0].reach == 1500


def test_outlet_commands(harness, invoke, tmp_path):
    harness.publish("Acme hires", source="Valley Times", url=None)
    harness.publish("Acme expands")
    (tmp_path / "outlets.csv").write_bytes(TABLE)
    assert "Imported 3 outlets" in invoke("outlets", "import", tmp_path / "outlets.csv").output
    assert json.loads(invoke("outlets", "list", "--json").stdout)[0]["name"] == "Valley Times"
    lines = invoke("outlets", "reach", "Acme", "--by", "tier").stdout.splitlines()
    assert [line.split() for line in lines[1:3]] == [["1", "1", "1000"], ["unknown", "1"]]
    assert "Removed 3 outlets" in invoke("outlets", "clear").output
