from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsprism.core.events import Article
from newsprism.encoding.articles import embed_articles
from newsprism.text.passage import build_passages
from tests.models.samples import create_repository, get_small_model, predict_topics
from tests.samples import make_article

FILLER_SENTENCES = [
    "Good morning, and welcome to another edition of our daily letter",
    "Before we start, a word of thanks to everyone who wrote in last week",
    "It has been a slow few days in the office, with half of us away",
    "Our kettle finally gave up on Tuesday, and nobody has replaced it yet",
    "Several of you asked about the photograph at the top of the page",
    "It was taken by a colleague from the roof of her building at dawn",
    "Remember that you can forward this message to a friend at any time",
    "Subscribers also get the weekend puzzle and a monthly recipe card",
    "If the pictures fail to load, try opening it in your browser instead",
    "We use cookies to make the site work and to count our visitors",
    "The cat from next door has again spent the afternoon on my desk",
    "My own garden is looking rather sorry after such a long summer",
]
ENDINGS = ["as you may know", "believe it or not", "for what it is worth"]
PREAMBLE = " ".join(f"{line}, {ending}." for ending in ENDINGS[:2] for line in FILLER_SENTENCES)
NEWS = {
    "en": (
        "NATO reinforces its eastern flank",
        PREAMBLE,
        "NATO will send two more brigades to its eastern flank, the alliance said in Brussels. "
        "NATO defence ministers agreed to station the allied troops in Poland and Lithuania. "
        "The alliance's secretary general said that NATO would defend every ally.",
    ),
    "zh": (
        "北约向东翼增派部队",
        "".join(
            f"今天是本栏目的第{n}期，感谢各位读者来信，办公室的猫又睡了一下午。" for n in range(30)
        ),
        "北约宣布向东翼增派两个旅的部队。北约国防部长同意在波兰部署盟军部队。"
        "北约秘书长表示将保卫每个盟国。",
    ),
    "hi": (
        "नाटो पूर्वी सीमा पर सैनिक भेजेगा",
        " ".join(f"यह हमारे पत्र का अंक {n} है और पाठकों को चिट्ठियों के लिए धन्यवाद।" for n in range(30)),
        "नाटो पूर्वी सीमा पर दो और ब्रिगेड भेजेगा। "
        "नाटो के रक्षा मंत्रियों ने पोलैंड में सैनिक तैनात करने पर सहमति दी।",
    ),
}


@pytest.mark.parametrize("language", NEWS)
def test_key_sentences_after_long_preamble_determine_label(language, encoder, settings, tmp_path):
    title, preamble, news = NEWS[language]
    assert language == "zh" or len(preamble.split()) >= 400
    [item] = embed_articles([make_article(title, body=f"{preamble} {news}")], encoder, settings)
    assert item.embedding.passage.startswith(title)
    assert news[:15] in item.embedding.passage
    assert predict_topics(create_repository(get_small_model(encoder), tmp_path), [item]) == ["NATO"]


@pytest.mark.parametrize("title", ["", "Today's briefing"])
def test_key_sentences_are_found_without_informative_headline(title, encoder, settings, tmp_path):
    _, preamble, news = NEWS["en"]
    batch = embed_articles([make_article(title, body=f"{preamble} {news}")], encoder, settings)
    assert predict_topics(create_repository(get_small_model(encoder), tmp_path), batch) == ["NATO"]


def test_short_article_is_not_truncated(encoder, settings):
    short = make_article("Dam fails", body="Two villages were cleared. Nobody was hurt. " * 3)
    assert build_passages([short], encoder.count_tokens, settings) == [f"Dam fails\n{short.body}"]


@pytest.mark.parametrize("ranking", ["density", "yake", "lead"])
@pytest.mark.parametrize("body", [PREAMBLE, "word " * 50_000, "水" * 50_000], ids=range(3))
def test_passage_length_is_close_to_token_budget(ranking, body, encoder, settings):
    passage_settings = replace(settings, key_sentences=ranking, token_budget=64)
    [token_count] = encoder.count_tokens(
        build_passages([make_article("Letter", body=body)], encoder.count_tokens, passage_settings)
    )
    assert 32 <= token_count <= 80


@given(st.text(max_size=200), st.text(max_size=1500))
def test_passage_contains_only_article_words(encoder, settings, title, body):
    raw = Article(id="a", key="a", revision="a", received_at=0, title=title, body=body)
    [passage] = build_passages([raw], encoder.count_tokens, replace(settings, token_budget=16))
    assert all(word in f"{title} {body}" for word in passage.split())
