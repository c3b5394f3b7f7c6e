"""Decoding of logits into mentions, and the built-in heads on model-written headlines."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from newsprism.core.events import Tone
from newsprism.encoding.articles import embed_articles
from newsprism.encoding.cache import Build
from newsprism.encoding.heads import BUILT_IN_DIRECTORY, find_heads
from newsprism.encoding.mentions import ENTITY_CHANNEL_COUNT, decode_mentions, decode_tone
from newsprism.encoding.onnx_encoder import OnnxEncoder
from newsprism.errors import NewsprismError
from tests.samples import make_article

# The entity head's channels that each tag sets: "<" and ">" mark a prefix and a suffix.
CHANNELS = {"O": 0, "B": 1, "I": 2, "<": 6, ">": 7}
HEADLINES = {
    "Angela Merkel says Siemens will invest in Poland": [
        ("Angela Merkel", "person"),
        ("Siemens", "organization"),
        ("Poland", "location"),
    ],
    "삼성전자가 베트남에 새 공장을 짓는다": [("삼성전자", "organization"), ("베트남", "location")],
    "賴清德今天在高雄接見微軟代表": [
        ("賴清德", "person"),
        ("高雄", "location"),
        ("微軟", "organization"),
    ],
    "トヨタがタイで生産を再開": [("トヨタ", "organization"), ("タイ", "location")],
    "Heavy Rain Closes Schools And Roads": [],
}


def decode_spellings(tokens, tags):
    """Decode the text that `tokens` form, where each token has the channels of its tag."""
    ends = np.cumsum([len(token) for token in tokens]).tolist()
    offsets = [(end - len(token.lstrip()), end) for token, end in zip(tokens, ends, strict=True)]
    logits = np.full((len(tokens) + 2, ENTITY_CHANNEL_COUNT), -9.0)
    for row, tag in zip(logits, ["O", *tags.split(), "O"], strict=True):
        row[[CHANNELS[symbol] for symbol in tag]] = 9
    mentions = decode_mentions("".join(tokens), [(0, 0), *offsets, (0, 0)], logits, logits[:, :3])
    return [mention.spelling for mention in mentions]


@pytest.mark.parametrize(
    ("tokens", "tags", "expected"),
    [
        (["Ada", " Love", "lace", " met", " Bob"], "B I I O B", ["Ada Lovelace", "Bob"]),
        (["Nv", "id", "ia", " rises"], "B I O O", ["Nvidia"]),
        (["Chin", "at", "own"], "B O O", []),
        (["Ada", "\nBob"], "B I", ["Ada", "Bob"]),
        (["美", "中", "談", "判"], "B B O O", ["美", "中"]),
        (["카카오", "는"], "B O", ["카카오"]),
        (["동아", "사이언", "스", "에서", "는"], "B I O O O", []),
        (["동아", "사이언", "스"], "B I O", ["동아사이언스"]),
        (["و", "مصر"], "O B", ["مصر"]),
        (["한국의", " 수출"], "B> O", ["한국"]),
        (["소방본부", "는"], "B I", ["소방본부"]),
        (["새빛재단", "은"], "B I", ["새빛재단"]),
        (["김정", "은"], "B I", ["김정은"]),
        (["하와이", " 여행"], "B O", ["하와이"]),
        (["在台灣", "設廠"], "B< O", ["台灣"]),
        (["وال", "صين"], "B< I", ["الصين"]),
        (["“", "Acme", "”"], "B I I", ["Acme"]),
        (["U", ".", "S", "."], "B I I I", ["U.S."]),
        (["2027", " -"], "B I", []),
    ],
)
def test_a_name_has_whole_words_and_no_affixes(tokens, tags, expected):
    assert decode_spellings(tokens, tags) == expected


def test_an_unsure_tone_is_neutral_with_the_probability_of_neutral():
    assert decode_tone(np.log([[0.4, 0.25, 0.35]])) == Tone("neutral", 0.25)
    assert decode_tone(np.log([[0.7, 0.2, 0.1]])) == Tone("negative", 0.7)


@pytest.mark.parametrize(("headline", "expected"), HEADLINES.items())
def test_the_built_in_heads_tag_headlines(encoder, headline, expected):
    [mentions] = encoder.tag_mentions([headline])
    assert [(mention.spelling, mention.type) for mention in mentions] == expected


def test_each_name_in_a_passage_has_its_own_tone(encoder, settings):
    article = make_article("Airbus profit soars to a record", body="Boeing shares plunge in Ohio.")
    [item] = embed_articles([article], encoder, settings)
    tones = {m.spelling: m.tone and m.tone.label for m in item.embedding.mentions}
    assert tones == {"Airbus": "positive", "Boeing": "negative", "Ohio": None}


@given(st.lists(st.sampled_from([*HEADLINES, " ", "\n", "😀", "ﬁ", "é"]) | st.text(max_size=5)))
def test_mentions_are_ordered_spans_of_the_text(encoder, parts):
    text, previous_end = "".join(parts), 0
    for mention in encoder.tag_mentions([text])[0]:
        assert previous_end <= mention.start < mention.end
        assert text[mention.start : mention.end] == mention.spelling == mention.spelling.strip()
        assert "\n" not in mention.spelling
        assert (mention.tone is None) == (mention.type == "location")
        previous_end = mention.end


def test_heads_change_no_vector_and_are_batch_invariant(settings, encoder):
    build, precision = Build.from_settings(settings), encoder.provider.split()[-1]
    graph = build.ensure_extended(precision, find_heads(encoder.profile.fingerprint, None))
    plain, extended = (OnnxEncoder(build, precision, "cpu", 1, path) for path in (None, graph))
    texts = [*HEADLINES, " ".join(HEADLINES)]
    vectors, mentions = extended.encode_and_tag(texts)
    assert np.array_equal(vectors, plain.encode(texts))
    assert mentions == [extended.tag_mentions([text])[0] for text in texts]


def test_heads_of_another_encoder_or_missing_heads_raise(encoder, tmp_path):
    with pytest.raises(NewsprismError, match="trained for a different --encoder"):
        find_heads(encoder.profile.fingerprint, BUILT_IN_DIRECTORY / "labse")
    with pytest.raises(NewsprismError, match=r"entities\.safetensors is not a file of"):
        find_heads(encoder.profile.fingerprint, tmp_path)
