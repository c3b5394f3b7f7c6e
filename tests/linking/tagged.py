"""Synthetic articles whose names are marked in the text."""

import re

from msgspec.structs import replace

from newsprism.core.events import Mention, Tone

# [Nvidia] is an organisation, [@Huang] a person and [#Taiwan] a location. A sign gives the tone.
MARKUP = re.compile(r"\[([@#]?)([^\]]+?)([+-]?)\]")
TYPES = {"": "organization", "@": "person", "#": "location"}
TONES = {"": Tone("neutral", 0.7), "+": Tone("positive", 0.8), "-": Tone("negative", 0.9)}


def parse_markup(marked):
    """Return the plain text of `marked`, and its mentions."""
    mentions = []
    for match in MARKUP.finditer(marked):
        type, start = TYPES[match[1]], len(MARKUP.sub(r"\2", marked[: match.start()]))
        tone = None if type == "location" else TONES[match[3]]
        mentions.append(Mention(match[2], type, start, start + len(match[2]), tone))
    return MARKUP.sub(r"\2", marked), tuple(mentions)


def create_tagged(news, marked, subject=None, **fields):
    """Return an embedded article. The first line of `marked` is its title."""
    passage, mentions = parse_markup(marked)
    title, _, body = passage.partition("\n")
    subject = news.create_subject() if subject is None else subject
    (item,) = news.create_articles(subject, **{"title": title, "body": body, **fields})
    return replace(item, embedding=replace(item.embedding, passage=passage, mentions=mentions))


def create_story(news, **headlines):
    """Return one article for each of `headlines`, by language, all on one new subject."""
    subject = news.create_subject()
    return [create_tagged(news, text, subject, language=code) for code, text in headlines.items()]
