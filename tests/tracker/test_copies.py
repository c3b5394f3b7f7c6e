from itertools import permutations

import pytest

from newsprism.core.events import Labeled
from tests.clustering.synthetic import filter_by_class, filter_by_type
from tests.samples import NOW
from tests.tracker.reports import create_reports, format_hour, get_story_ids, replay_story_events

TITLE = "Dam fails after days of heavy rain"
BODY = (
    "A dam gave way on Tuesday after days of heavy rain, and two villages were cleared. "
    "Engineers had warned last spring that its spillway was too narrow for such a flood. "
    "Nobody was hurt, but the road along the valley will stay shut for several weeks."
)


def map_to_originals(articles):
    return {article.id: article.duplicate_of for article in articles}


def create_wire_article(news, subject, id, hour, **fields):
    fields = {"title": TITLE, "source": f"Site {id}", "published_at": format_hour(hour), **fields}
    return news.create_articles(subject, id=id, **fields)[0]


def test_one_wire_text_on_five_sites_is_one_source(stages, news):
    dam = news.create_subject()
    titles = [f"{TITLE}, villagers told {word}" for word in ("go", "run", "flee", "leave", "wait")]
    items = [
        create_wire_article(news, dam, str(n), n, title=title, body=BODY)
        for n, title in enumerate(titles)
    ]
    events = stages.track(items)
    assert list(map_to_originals(filter_by_class(Labeled, events)).values()) == [
        None,
        "0",
        "0",
        "0",
        "0",
    ]
    assert stages.export_articles()[-1].story.sources == 1
    assert not filter_by_type(events, "emerging")


def test_a_page_with_tracking_parameters_and_a_signed_title_is_a_copy(stages, news):
    dam, url = news.create_subject(), "https://daily.example/dam"
    first = create_wire_article(
        news, dam, "a", 0, title="Opinion: Dam fails - Daily X", url=url, body=BODY
    )
    second = create_wire_article(
        news, dam, "b", 0, title="Dam fails", url=url + "?utm_source=x", body=BODY
    )
    assert map_to_originals(filter_by_class(Labeled, stages.track([first, second]))) == {
        "a": None,
        "b": "a",
    }


@pytest.mark.parametrize("batch_size", [1, 2, 4])
def test_the_original_is_the_earliest_published_in_any_order(batch_size, stages, news):
    events, expected = [], {}
    for number, order in enumerate(permutations(range(4))):
        subject, title = news.create_subject(), news.create_unrelated(1)[0].article.title
        items = [create_wire_article(news, subject, f"{number}-{n}", n, title=title) for n in order]
        expected |= {f"{number}-{n}": f"{number}-0" if n else None for n in order}
        for start in range(0, 4, batch_size):
            events += stages.track(items[start : start + batch_size])
    exported = stages.export_articles()
    assert map_to_originals(exported) == map_to_originals(replay_story_events(events)) == expected
    sources = {
        tuple(source.name for source in stages.get_story(id).sources)
        for id in get_story_ids(events)
    }
    assert sources == {(f"Site {number}-0",) for number in range(24)}


def test_edit_keeps_the_precedence_of_the_original(stages, news):
    dam = news.create_subject()
    stages.track(
        [
            create_wire_article(news, dam, "a", 0, body=BODY),
            create_wire_article(news, dam, "b", 1, body=BODY),
        ]
    )
    stages.track(
        [create_wire_article(news, dam, "a", 5, body=f"{BODY} More soon.", received_at=NOW + 1)]
    )
    stages.track([create_wire_article(news, dam, "c", 2, body=BODY)])
    assert map_to_originals(stages.export_articles()) == {"a": None, "b": "a", "c": "a"}


def test_copies_are_found_in_a_story_of_any_size(stages, news):
    items = create_reports(news, dam := news.create_subject(), [n / 100 for n in range(400)])
    stages.track(items)
    copied = [item.article for item in items[::8]]
    copies = [
        create_wire_article(news, dam, f"copy {article.id}", 5, title=article.title)
        for article in copied
    ]
    labeled = filter_by_class(Labeled, stages.track(copies))
    assert [copy.duplicate_of for copy in labeled] == [article.id for article in copied]
    assert stages.get_story(labeled[0].story.id).size == 450


@pytest.mark.parametrize(
    "bodies",
    [
        ["", "", ""],
        ["Listen to the day's headlines, read by our own team, every morning at six."] * 3,
        [f"The winning numbers were {n}, 1{n}, 2{n}, 3{n}." for n in (3, 5, 8)],
    ],
)
def test_series_edition_is_not_a_copy_of_the_previous_one(bodies, stages, news):
    feature, shared_fields = (
        news.create_subject(),
        {"title": "Morning news briefing", "source": "Radio"},
    )
    items = [
        create_wire_article(
            news,
            feature,
            str(day),
            24 * day,
            body=body,
            url=f"https://r.example/{day}",
            **shared_fields,
        )
        for day, body in enumerate(bodies)
    ]
    assert set(map_to_originals(filter_by_class(Labeled, stages.track(items))).values()) == {None}


def test_shared_footer_does_not_mark_copies(stages, news):
    events = stages.track(news.create_articles(news.create_subject(), 30, body=BODY))
    assert set(map_to_originals(filter_by_class(Labeled, events)).values()) == {None}
    assert len(set(get_story_ids(events))) == 30


# These sample texts are model-written.
BACKGROUND = (
    "The tablet is meant for adults whose migraines do not respond to other drugs. In a trial "
    "with 2,000 patients it halved the number of attacks, though some reported dizziness. The "
    "company has spent eight years on its development and has built a plant to make it. Patient "
    "groups have long asked for more treatments, and insurers have yet to say what they would pay."
)


@pytest.mark.parametrize("position", ["headline", "lead", "both"])
def test_a_correction_is_no_copy_and_each_version_has_its_own_copies(position, stages, news):
    statements = [
        ("en", "Regulator approves Zentavia drug", "Regulator does not approve Zentavia drug"),
        ("en", "Jury finds the mayor of Derby guilty", "Jury finds the mayor of Derby innocent"),
        ("en", "Ferry fire injures 14 near Oslo", "Ferry fire injures 41 near Oslo"),
        ("de", "Behörde genehmigt das neue Mittel", "Behörde genehmigt das neue Mittel nicht"),
        ("fr", "Le tribunal valide la réforme", "Le tribunal ne valide pas la réforme"),
        ("tr", "Kurum yeni migren ilacını onayladı", "Kurum yeni migren ilacını onaylamadı"),
        ("ru", "Суд признал сделку законной", "Суд не признал сделку законной"),
        ("zh", "监管机构批准新型偏头痛药物上市", "监管机构未批准新型偏头痛药物上市"),
        ("ja", "当局は新しい片頭痛の薬を承認する", "当局は新しい片頭痛の薬を承認しない"),
    ]
    for index, (language, report, correction) in enumerate(statements):
        subject, items = news.create_subject(), []
        for hour, text in enumerate([report, correction] * 2):
            title = report if position == "lead" else text
            body = BACKGROUND if position == "headline" else f"{text}. {BACKGROUND}"
            fields = {"title": title, "body": body, "language": language}
            items.append(
                create_wire_article(news, subject, f"{index}-{hour}", 100 * index + hour, **fields)
            )
        actual = list(map_to_originals(filter_by_class(Labeled, stages.track(items))).values())
        assert actual == [None, None, f"{index}-0", f"{index}-1"], correction


def test_a_changed_figure_in_the_body_is_no_copy(stages, news):
    subject, bodies = news.create_subject(), [BACKGROUND, BACKGROUND.replace("2,000", "200")]
    items = [
        create_wire_article(news, subject, str(hour), hour, body=body)
        for hour, body in enumerate(bodies)
    ]
    assert map_to_originals(filter_by_class(Labeled, stages.track(items))) == {"0": None, "1": None}


def test_syndication_edits_leave_a_copy_marked(stages, news):
    title = "Steel tariffs will double in March"
    lead = "Tariffs on imported steel will double in March, the ministry said on Friday."
    body = f"{lead} {BACKGROUND}"
    versions = [
        (title, f"LONDON, Jan 5 (Agency) - {body}"),
        (title, f"LONDON (Wire) — {body}"),
        (title, f"By A. Writer. {body} The town's mill employs 300 people."),
        (title, body.replace("said on Friday", "said yesterday").replace("2,000", "2000")),
        (title, body[:250] + "…"),
        (f"Business: {title}", body),
        ("Steel tariffs to double in March", body),
        ("Ministry sets March date for higher tariffs on steel", body),
    ]
    subject = news.create_subject()
    items = [
        create_wire_article(news, subject, str(hour), hour, title=title, body=body)
        for hour, (title, body) in enumerate(versions)
    ]
    actual = list(map_to_originals(filter_by_class(Labeled, stages.track(items))).values())
    assert actual == [None] + ["0"] * (len(versions) - 1)


@pytest.mark.parametrize("batch_size", [1, 5])
def test_copies_follow_their_own_original_when_ids_collide(batch_size, stages, news):
    dam, other_title = news.create_subject(), "Villages cleared as dam gives way"
    items = [
        create_wire_article(news, dam, "1", 2, source="Alpha", cosine=0.99),
        create_wire_article(news, dam, "1", 2, source="Beta", title=other_title, cosine=0.99),
        create_wire_article(news, dam, "copy", 3, cosine=0.99),
        create_wire_article(news, dam, "other copy", 3, title=other_title, cosine=0.99),
        create_wire_article(news, dam, "earliest", 1, cosine=0.99),
    ]
    events = []
    for start in range(0, len(items), batch_size):
        events += stages.track(items[start : start + batch_size])
    _, beta, _, _, earliest = keys = [item.article.key for item in items]
    expected = dict(zip(keys, [earliest, None, earliest, beta, None], strict=True))
    assert len({article.story.id for article in stages.export_articles()}) == 1
    for articles in (stages.export_articles(), replay_story_events(events)):
        assert {article.key: article.duplicate_of_key for article in articles} == expected


def test_story_loses_the_source_of_an_article_that_an_edit_moves_away(stages, news):
    dam, page = news.create_subject(), {"id": "edited", "url": "https://daily.example/1"}
    items = create_reports(news, dam, [0, 1])
    items += create_reports(news, dam, [2], title="dam fails", **page)
    edit = create_reports(news, -dam, [2], title="dam fails to sell", received_at=NOW + 1, **page)
    events = stages.track(items) + stages.track(edit)
    for articles in (stages.export_articles(), replay_story_events(events)):
        assert [article.story.sources for article in articles] == [2, 2, 1]
