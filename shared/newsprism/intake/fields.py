"""The mapping from input field names to article fields."""

from collections.abc import Iterable
from functools import lru_cache

# Names are in order of priority, and match regardless of case, spaces and punctuation. An article's
# key depends on its id, source, URL and date, so a new name for one of those belongs in
# `UNKEYED_SYNONYMS`.
SYNONYMS = {
    "id": "id guid uuid article_id doc_id",
    "title": "title headline heading article_title head_line titre titel titulo título "
    "document_title",
    "body": "body text content maintext full_text article_body article_text body_text content_text "
    "content_html article description summary abstract snippet excerpt lead short_description "
    "story_text opening_text hit_sentence document_opening_text document_hit_sentence",
    "url": "url link web_url article_url permalink",
    "source": "source source_name publisher outlet publication source_domain domain site_name "
    "media_name name_source source_title clean_url domain_url media_url source_uri",
    "country": "source_country media_pub_country pub_country country country_code "
    "source_country_code",
    "language": "language lang language_code document_language_code",
    "published_at": "published_at published pub_date date_published date_publish publish_date "
    "published_date publication_date date_time_pub date datetime timestamp seendate created_at",
    "time": "time published_time publish_time publication_time pub_time time_published",
    "weekday": "weekday day_of_week day",
    "labels": "labels label topics topic categories category class",
}
# Articles were stored while these names were not recognised. Their values fill the field, but stay
# out of derived ids, so that reading a file again finds the stored articles.
UNKEYED_SYNONYMS = {
    "source": "news_source news_outlet newspaper quelle publikation zeitung fuente fonte bron "
    "źródło källa kilde источник 来源",
    "published_at": "published_on posted_on posted_at posted date_posted post_date publish_on "
    "publishing_date date_of_publication article_date release_date created_on date_created "
    "datum veröffentlicht veröffentlicht_am veröffentlichungsdatum erscheinungsdatum "
    "date_de_publication publié_le fecha fecha_de_publicación data_de_publicação "
    "data_di_pubblicazione data_publikacji publicatiedatum dato дата дата_публикации 日期 "
    "发布时间 日付 document_publish_date",
}
# These fields only qualify others, and their names are too common to identify a header row.
QUALIFIERS = {"country", "time", "weekday"}


def normalize_field_name(name: object) -> str:
    """Return the letters and digits of `name`, case-folded."""
    return "".join(filter(str.isalnum, str(name))).casefold()


@lru_cache
def _build_name_table(mappings: tuple[str, ...]) -> dict[str, tuple[str, int]]:
    """Return the field and rank of each normalised name. `mappings` (`--field`) rank first."""
    names = {
        normalize_field_name(name): (field, rank)
        for field, synonyms in SYNONYMS.items()
        for rank, name in enumerate(f"{synonyms} {UNKEYED_SYNONYMS.get(field, '')}".split())
    }
    pairs = (mapping.partition("=") for mapping in mappings)
    return names | {normalize_field_name(name): (field, -1) for field, _, name in pairs}


@lru_cache(maxsize=32)
def match_fields(names: tuple[str, ...], mappings: tuple[str, ...]) -> dict[str, list[str]]:
    """Return, for each article field, the matching `names` in order of priority."""
    name_table = _build_name_table(mappings)
    recognised = [
        (name_table[normalized], name)
        for name in names
        if (normalized := normalize_field_name(name)) in name_table
    ]
    matches: dict[str, list[str]] = {}
    for (field, _), name in sorted(recognised, key=lambda match: match[0]):
        matches.setdefault(field, []).append(name)
    return matches


@lru_cache(maxsize=256)
def is_unkeyed_name(name: str, mappings: tuple[str, ...]) -> bool:
    """Return whether the recognised `name` is matched only through `UNKEYED_SYNONYMS`."""
    field, rank = _build_name_table(mappings)[normalize_field_name(name)]
    return rank >= len(SYNONYMS[field].split())


def has_text_field(names: Iterable[str], mappings: tuple[str, ...]) -> bool:
    """Return whether `names` include a title or a body field."""
    return not match_fields(tuple(names), mappings).keys().isdisjoint(("title", "body"))
