"""Client reports over HTTP and on their page."""

import json
from collections import Counter

from hypothesis import example, given, settings
from hypothesis import strategies as st

NAMES = st.lists(st.sampled_from(["Chile", "Lisbon", "strike", "zzz"]), min_size=1, unique=True)
FILTERS = st.fixed_dictionaries(
    {"days": st.integers(0, 4)},
    optional={"language": st.sampled_from(["en", "es"]), "copies": st.booleans()},
)


@settings(max_examples=5, deadline=None)
@given(NAMES, FILTERS)
@example(["Chile", "strike"], {"days": 1})
def test_every_number_in_a_report_equals_the_exports(read_only_client, queries, filter):
    def fetch_rows(query, since, until, **fields):
        parameters = {name: value for name, value in filter.items() if name != "days"}
        parameters |= {"q": query, "since": since, "until": until, **fields}
        response = read_only_client.get("/api/export", params=parameters).raise_for_status()
        return list(map(json.loads, response.iter_lines()))

    def check_counts(count, tone, *arguments, **fields):
        assert count == len(fetch_rows(*arguments, **fields))
        for label in tone if count else ():
            assert tone[label] == len(fetch_rows(*arguments, tone=label, **fields))

    parameters = filter | {"q": queries, "format": "json"}
    report = read_only_client.get("/api/report", params=parameters).raise_for_status().json()
    period = report["since"], report["until"]
    steps = [(step["since"], step["until"]) for step in report["steps"]]
    total = sum(subject["current"]["articles"] for subject in report["subjects"])
    for subject in report["subjects"]:
        name, current, previous = subject["name"], subject["current"], subject["previous"]
        check_counts(current["articles"], current["tone"], name, *period)
        assert current["share"] == current["articles"] / max(total, 1)
        assert sum(subject["volume"]) == current["articles"]
        if previous:
            bounds = report["previous_since"], report["since"]
            check_counts(previous["articles"], previous["tone"], name, *bounds)
        for count, tone, step in zip(subject["volume"], subject["tones"], steps, strict=True):
            if count:
                check_counts(count, tone, name, *step)
        details = subject["details"]
        peaks = [
            (peak["stories"], steps[peak["step"]]) for peak in (details or {}).get("peaks", ())
        ]
        for stories, bounds in [(subject["stories"], period), *peaks]:
            for story in stories:
                check_counts(story["articles"], story["tone"], name, *bounds, story=story["id"])
        if details:
            rows = fetch_rows(name, *period)
            for facet, field in (("by_country", "country"), ("by_outlet", "source")):
                counts = {row["value"]: row["articles"] for row in details["reach"][facet]}
                assert counts == Counter(row.get(field) for row in rows)
            entities = Counter(entity["id"] for row in rows for entity in row.get("entities", ()))
            assert all(entities[item["id"]] == item["articles"] for item in details["co_mentions"])


def test_a_saved_commentary_appears_as_text_in_its_period_only(client):
    assert "no watch yet" in client.get("/report").text
    client.post("/report/branding?q=Chile", data={"client": "Acme"})
    client.post("/report/commentary?q=Chile&days=2", data={"text": "<b>Calm</b>"})
    for path in ("/report", "/api/report"):
        html = client.get(f"{path}?q=Chile&days=2").text
        assert "&lt;b&gt;Calm" in html and "Acme" in html
        assert "Calm" not in client.get(f"{path}?q=Chile&days=3").text
