import math

import pytest

from newsprism.clustering.features import PairFeatures
from newsprism.clustering.fitting import Answer, LabeledStream, cluster_members, fit_parameters
from newsprism.clustering.frequencies import DocumentFrequencies
from newsprism.clustering.member import Member
from newsprism.clustering.scorer import Parameters, Scorer, load_parameters
from tests.clustering.synthetic import PROFILE, as_new


def create_member(news, **fields):
    return Member.from_event(as_new(news.create_unrelated(1, **fields))[0])


def learn_frequencies(members):
    frequencies = DocumentFrequencies()
    for sequence, member in enumerate(members, 1):
        frequencies.annotate(member)
        frequencies.add(sequence, member)
    return frequencies


@pytest.mark.parametrize("name", ["stories", "topics"])
def test_shipped_parameters_name_real_features_and_ordered_thresholds(name):
    parameters = load_parameters(name)
    assert parameters.weights.keys() <= set(PairFeatures._fields)
    assert 0 < parameters.split_threshold < parameters.merge_threshold
    assert parameters.merge_threshold <= parameters.join_threshold < 1


@pytest.mark.parametrize(
    ("template", "headlines"),
    [
        ("[사진]{}", ["항구에 도착한 여객선", "새 도서관 문을 열다", "첫눈 내린 산간 마을"]),
        ("{}- 上市櫃", ["港口貨運量創下新高", "晶片廠宣布擴建計畫", "航空公司增開新航線"]),
        ("{} | local desk", ["Ferry service resumes", "Library opens late", "Snow closes pass"]),
    ],
)
def test_recurring_affix_is_learnt_for_its_publisher_only(news, template, headlines):
    members = [
        create_member(news, title=template.format(headline), source="Daily")
        for headline in headlines
    ]
    other = create_member(news, title=template.format(headlines[0]), source="Weekly")
    learn_frequencies([*members, other])
    assert members[0].headline == other.headline == template.format(headlines[0])
    assert (members[2].headline, members[2].full_headline) == (
        headlines[2],
        template.format(headlines[2]),
    )
    affix_terms = set(members[0].headline_terms) & set(members[2].headline_terms)
    assert {members[2].get_term_weights()[term] for term in affix_terms} == {0}


@pytest.mark.parametrize(
    ("language", "title", "expected"),
    [("en", "Quiz for November 11", "quiz"), ("fr", "Météo du mercredi 11 novembre", "meteo")],
)
def test_own_date_has_no_weight(news, language, title, expected):
    member = create_member(news, title=title, language=language, published_at="2026-11-11T09:00Z")
    learn_frequencies([member])
    assert [term for term, weight in member.get_term_weights().items() if weight] == [expected]


def test_byline_weighs_less_within_its_publisher_and_rolls_back(news):
    def get_byline_weight(source):
        member = create_member(news, title="Quillfeather reports", source=source)
        frequencies.annotate(member)
        return member.get_term_weights()["quill"]

    background = [create_member(news, source="Wire") for _ in range(300)]
    signed = [create_member(news, title=f"Quillfeather {n}", source="Daily") for n in range(20)]
    frequencies = learn_frequencies(background + signed)
    assert 2 * get_byline_weight("Daily") < get_byline_weight("Wire") < 255
    frequencies.roll_back(len(background))
    assert get_byline_weight("Daily") == 255


def test_fitting_separates_events_that_the_initial_weights_merge(news):
    theme = news.create_subject()
    events = [
        news.create_articles(news.create_subject(theme, 0.7), 4, cosine=0.95) for _ in range(12)
    ]
    members = [Member.from_event(item) for item in as_new([e[n] for n in range(4) for e in events])]
    answers = {member.key: Answer(n % 12, n % 12) for n, member in enumerate(members)}
    initial = Parameters(0.5, 0.5, 0.3, {"bias": -2.0, "cosine": 10.0})
    fitted = fit_parameters(initial, [LabeledStream(members, answers, 1)], PROFILE, math.inf)
    before, after = (
        cluster_members(members, Scorer(parameters, PROFILE), math.inf)
        for parameters in (initial, fitted)
    )
    assert len(set(before)) < 12
    assert after == after[:12] * 4 and len(set(after)) == 12
