"""Reports with different names or locations form different stories, despite similar vectors."""

import pytest

from newsprism.core.events import Labeled
from tests.clustering.synthetic import filter_by_class, filter_by_type
from tests.linking.tagged import create_tagged
from tests.tracker.reports import get_story_ids

TEMPLATE = (
    "{0} made ${1} a share in the last three months of the year, where analysts had pencilled in "
    "less. One-off charges are left out of both numbers. It is the third time in a year that the "
    "firm has done better than forecast. What the shares do next will turn on what its managers "
    "tell investors later today."
)


@pytest.fixture
def stages(open_stages):
    return open_stages(is_fitted=True)


def track_reports(stages, news, reports):
    """Track `reports`, each a language code and a marked-up title, with similar vectors."""
    subject = news.create_subject()
    return stages.track(
        [
            create_tagged(news, report[3:], subject, language=report[:2], source=report)
            for report in reports
        ]
    )


@pytest.mark.parametrize(
    "reports",
    [
        [
            f"en [{firm}] Q4 earnings beat estimates, shares rise"
            for firm in ("Norvex", "Bellmar Inc.", "Quintor")
        ],
        [
            f"en Magnitude 5.1 earthquake strikes off {country}"
            for country in ("Chile", "Japan", "Greece")
        ],
        [f"en [{firm}] Cuts Its Profit Forecast" for firm in ("Nike", "Nokia", "Apple")],
        [f"en [@Chris {name}] arrested in [#Texas]" for name in ("Brown", "Pine", "Martin")],
        [f"de [{firm}] streicht weltweit Stellen" for firm in ("Siemens", "Bosch", "Bayer")],
        [f"de Brand zerstört Lagerhalle in [#{town}]" for town in ("Kassel", "Rostock", "Ulm")],
        [f"ja [{firm}]、上半期の純利益が過去最高に" for firm in ("ソニー", "キヤノン", "ホンダ")],
        ["en Floods hit Kenya", "zh 尼泊尔发生洪水", "ar فيضانات في بوليفيا", "ru Паводок в Индии"],
        [
            "en [@Macron] arrives in Egypt",
            "fr [@Macron] arrive en Chine",
            "de [@Macron] besucht Polen",
        ],
    ],
    ids=lambda reports: reports[0],
)
def test_same_wording_with_different_entities_forms_separate_stories(reports, stages, news):
    events = track_reports(stages, news, reports)
    assert len(set(get_story_ids(events))) == len(reports)
    assert not filter_by_type(events, "emerging")


@pytest.mark.parametrize(
    "reports",
    [
        [
            "en Quake shakes Lima",
            "de Erdbeben vor Perus Küste",
            "zh 秘鲁发生地震",
            "en Peruvian quake",
        ],
        [
            "en [@Macron] resigns",
            "ru [@Макрон] ушёл в отставку",
            "ar استقالة [@ماكرون]",
            "ja [@マクロン]氏が辞任",
        ],
        [
            "en [Nike] Profit Beats Estimates",
            "en [Nike] Profit Tops Estimates",
            "en Profit up at [Nike]",
        ],
        ["en Floods kill 14 in Kenya", "en Floods kill 20 in Kenya", "en Flood toll rises to 31"],
    ],
    ids=lambda reports: reports[0],
)
def test_paraphrases_and_translations_form_one_story(reports, stages, news):
    events = track_reports(stages, news, reports)
    assert len(set(get_story_ids(events))) == 1
    assert filter_by_type(events, "emerging")


def test_body_template_for_three_companies_forms_three_stories_and_no_copies(stages, news):
    results, items = news.create_subject(), []
    for firm in ("[Norvex] ([NVXX])", "[Bellmar Foods] ([BLMF])", "[Quintor Mining] ([QNTM])"):
        text = f"{firm} tops fourth-quarter profit forecasts\n{TEMPLATE.format(firm, 1.21)}"
        items.append(create_tagged(news, text, results, cosine=0.97))
    events = stages.track(items)
    assert len(set(get_story_ids(events))) == 3
    assert {article.duplicate_of for article in filter_by_class(Labeled, events)} == {None}


def test_urls_in_untitled_posts_make_no_story_and_no_copies(stages, news):
    link = "https://www.chronicle.example/news/local/2027/01/04/{}.html?utm_source=social"
    texts = "Swimming pool reopens", "Bakers want cheaper flour", "Owl rescued from chimney"
    posts = [f"{text} {link.format(index)}" for index, text in enumerate(texts)]
    events = stages.track([news.create_unrelated(1, title="", body=post)[0] for post in posts])
    labeled = filter_by_class(Labeled, events)
    assert [(article.story.name, article.duplicate_of) for article in labeled] == [
        (text, None) for text in texts
    ]


@pytest.mark.parametrize(
    ("first_url", "second_url", "is_copy"),
    [
        ("https://s.example/a/?utm_source=rss", "https://s.example/a/", True),
        ("http://www.s.example/a?p=4&fbclid=x#top", "https://s.example/a/?p=4", True),
        ("https://s.example/a/?p=41", "https://s.example/a/?p=42", False),
    ],
)
def test_only_tracking_parameters_are_ignored_in_urls(stages, news, first_url, second_url, is_copy):
    title = "Dam repairs will take two years"
    items = news.create_unrelated(
        1, title=title, url=first_url, body="A short summary from the feed."
    )
    items += news.create_unrelated(
        1, title=title, url=second_url, body="Engineers found cracks in autumn."
    )
    assert filter_by_class(Labeled, stages.track(items))[1].duplicate_of == (
        "a1" if is_copy else None
    )
