"""Linking each article's mentions to entities, and merging the entities that prove to be one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from newsprism.core.events import Mention, Tone
from newsprism.core.events.entities import MAX_MODEL_SCORE, get_tone_precedence
from newsprism.linking.alignment import find_equivalent
from newsprism.linking.coreference import find_appositions, is_short_name
from newsprism.linking.countries import find_country_id, is_country_id
from newsprism.linking.records import Entity, LinkedMention, compute_spelling_id
from newsprism.linking.registry import Registry
from newsprism.linking.window import Window, WindowArticle, WindowMention
from newsprism.text.spelling_keys import MAX_SPELLING_LENGTH, normalize_spelling, split_name_words

MAX_MENTIONS = 50  # distinct written forms per article
CONTEXT_SIZE = 100  # the latest articles of a story or a spelling that are evidence
MIN_SHORT_NAME_STORIES = 3  # A short name joins a full name after it has denoted it in so many.
MIN_VOTE_SHARE = 0.75  # of all the articles in which it denoted another name
MAX_UNCONFIRMED_ARTICLES = 10  # One apposition merges a spelling with at most so many articles.
MAX_ALIGNMENT_INTERVAL = 32  # articles of an entity


class Linker:
    """Changes `registry` and `window` article by article, so batch sizes have no effect."""

    def __init__(self, registry: Registry, window: Window) -> None:
        self.registry, self.window = registry, window

    def prefetch(self, mentions: Iterable[Mention]) -> None:
        self.registry.prefetch(map(_compute_id, mentions))

    def link_article(
        self, key: str, story: str, language: str | None, text: str, mentions: Sequence[Mention]
    ) -> list[LinkedMention]:
        """Learn from the `mentions` in an article's `text`, and return them linked, in order."""
        mentions = list(filter(_is_valid, mentions))
        linked = self.register_mentions(mentions, language)
        self._resolve_appositions(linked, text, mentions)
        self._resolve_short_names(linked, story)
        self.add_to_window(key, story, language, linked)
        for mention in linked:
            if mention.referent != mention.spelling:
                self._merge_by_votes(mention)
        for id in dict.fromkeys(mention.referent for mention in linked):
            entity = self.registry.get_owner(id)
            is_due = _is_alignment_due(self.window.count_articles(entity.id), entity.article_count)
            if is_due and (other := find_equivalent(entity, self.registry, self.window)):
                self._merge_entities(entity, other)
        return linked

    def register_mentions(
        self, mentions: Iterable[Mention], language: str | None
    ) -> list[LinkedMention]:
        """Count the spellings of one article, and return a mention for each written form."""
        groups = defaultdict(list)
        for mention in filter(_is_valid, mentions):
            groups[_compute_id(mention), mention.spelling].append(mention)
        linked: list[LinkedMention] = []
        for (id, text), group in list(groups.items())[:MAX_MENTIONS]:
            if all(mention.spelling != id for mention in linked):
                self._count_spelling(id, group[0], language)
            decisive = max(group, key=lambda mention: get_tone_precedence(_round_tone(mention)))
            start, tone = decisive.start, _round_tone(decisive)
            linked.append(
                LinkedMention(text=text, spelling=id, referent=id, start=start, tone=tone)
            )
        return linked

    def add_to_window(
        self, key: str, story: str, language: str | None, linked: Iterable[LinkedMention]
    ) -> None:
        get_owner = self.registry.get_owner
        mentions = [
            WindowMention(item.text, item.spelling, item.referent, get_owner(item.referent).id)
            for item in linked
        ]
        self.window.add_article(WindowArticle(key, story, language or "", mentions))

    def _count_spelling(self, id: str, mention: Mention, language: str | None) -> None:
        registry = self.registry
        country_id = mention.type == "location" and find_country_id(mention.spelling, language)
        registry.count_spelling(id, mention.spelling, mention.type, language, country_id or id)
        registry.update_name(entity := registry.get_owner(id))
        if country_id and entity.id != country_id:  # It first occurred in another language.
            country = registry.find_entity(country_id)
            if not (country or entity.curated or is_country_id(entity.id)):
                country = registry.create_entity(country_id, entity.name, "location")
            if country:
                self._merge_entities(entity, country)

    def _resolve_appositions(
        self, linked: list[LinkedMention], text: str, mentions: Sequence[Mention]
    ) -> None:
        """Refer the rarer of a name and its bracketed gloss to the commoner."""
        linked_ids = {mention.spelling for mention in linked}
        for pair in find_appositions(text, mentions):
            if linked_ids.issuperset(ids := list(map(_compute_id, pair))):
                rarer, commoner = sorted(
                    ids, key=lambda id: self.registry.get_owner(id).article_count
                )
                if _can_merge(*map(self.registry.get_owner, ids)):
                    for mention in linked:
                        mention.referent = (
                            commoner if mention.spelling == rarer else mention.referent
                        )

    def _resolve_short_names(self, linked: list[LinkedMention], story: str) -> None:
        """Refer a person's short name to the only full name in its article, or else its story."""
        for mention in linked:
            entity = self.registry.get_owner(mention.referent)
            if entity.type != "person" or len(split_name_words(mention.text)) > 1:
                continue
            full_names = self._find_full_names(mention.text, linked)
            is_linked = any(is_short_name(mention.text, item.text) for item in entity.spellings)
            if not (full_names or is_linked):
                articles = self.window.list_by_story(story, CONTEXT_SIZE)
                context = (item for article in articles for item in article.mentions)
                full_names = self._find_full_names(mention.text, context)
            if len(full_names) == 1 and entity.id not in full_names:
                (mention.referent,) = full_names.values()

    def _find_full_names(
        self, short_name: str, mentions: Iterable[LinkedMention | WindowMention]
    ) -> dict[str, str]:
        """Return a spelling of each person in `mentions` who has `short_name`, by entity id."""
        ids = sorted({item.spelling for item in mentions if is_short_name(short_name, item.text)})
        owners = (
            (self.registry.get_owner(id), id) for id in ids if self.registry.find_spelling(id)
        )
        return {entity.id: id for entity, id in owners if entity.type == "person"}

    def _merge_by_votes(self, mention: LinkedMention) -> None:
        """Merge the entity of a spelling into that of its referent, if it usually denotes that."""
        own, target = map(self.registry.get_owner, (mention.spelling, mention.referent))
        articles = self.window.list_by_spelling(mention.spelling, CONTEXT_SIZE)
        votes = [
            (item.entity, article.story)
            for article in articles
            for item in article.mentions
            if item.spelling == mention.spelling != item.referent
        ]
        counts = Counter(id for id, _ in votes)
        if any(is_short_name(mention.text, item.text) for item in target.spellings):
            story_count = len({story for id, story in votes if id == target.id})
            is_initial = len(normalize_spelling(mention.text)) == 1
            is_confirmed = story_count >= MIN_SHORT_NAME_STORIES and not is_initial
        else:
            is_confirmed = counts[target.id] > 1 or own.article_count <= MAX_UNCONFIRMED_ARTICLES
        if is_confirmed and counts[target.id] >= MIN_VOTE_SHARE * len(votes):
            self._merge_entities(own, target)

    def _merge_entities(self, first: Entity, second: Entity) -> None:
        if _can_merge(first, second):
            target, source = sorted((first, second), key=get_merge_precedence)
            self.registry.merge_entities(source, target)
            self.window.merge_entities(source.id, target.id)


def get_merge_precedence(entity: Entity) -> tuple[bool, bool, int]:
    """Return a sort key whose minimum keeps its id: a country, a curated entity, or the older."""
    return not is_country_id(entity.id), not entity.curated, entity.founded


def _can_merge(first: Entity, second: Entity) -> bool:
    are_countries = is_country_id(first.id) and is_country_id(second.id)
    return first is not second and not (are_countries or (first.curated and second.curated))


def _is_alignment_due(window_count: int, article_count: int) -> bool:
    """Return True at intervals that grow with `window_count`, which bounds the mean cost."""
    interval = 1 << max(window_count.bit_length() - 3, 0)
    return window_count > 0 and article_count % min(interval, MAX_ALIGNMENT_INTERVAL) == 0


def _is_valid(mention: Mention) -> bool:
    return len(mention.spelling) <= MAX_SPELLING_LENGTH and bool(
        normalize_spelling(mention.spelling)
    )


def _compute_id(mention: Mention) -> str:
    return compute_spelling_id(mention.spelling, mention.type == "location")


def _round_tone(mention: Mention) -> Tone | None:
    tone = mention.tone
    return tone and Tone(tone.label, min(round(tone.score, 2), MAX_MODEL_SCORE))
