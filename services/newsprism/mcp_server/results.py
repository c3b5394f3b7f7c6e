"""The JSON results of the tools. Every text and list in them has a maximum length."""

from dataclasses import dataclass
from datetime import datetime, tzinfo
from typing import Any
from urllib.parse import quote

from newsprism.rendering.alerts.documents import build_console_url
from newsprism.storage.queries.entities import EntityCount
from newsprism.storage.queries.trends import Series
from newsprism.storage.queries.views import ArticleView, Page, Story
from newsprism.text.query.excerpts import create_excerpt
from newsprism.usecases.reported_articles import MAX_EXTRACT_CHARS, build_report

MAX_NAME_CHARS, MAX_URL_CHARS = 250, 2000
MAX_NAMES = 10  # sources, languages or watches per item
MAX_POINTS = 100  # per series

Result = dict[str, Any]


@dataclass(frozen=True)
class ResultFormatter:
    zone: tzinfo
    console_url: str | None

    def format_article(self, view: ArticleView) -> Result:
        article, report = view.article, build_report(view, None)
        return {
            "key": article.key,
            "headline": shorten_name(view.headline),
            "english_headline": report.headline if report.translated_from else None,
            "excerpt": create_excerpt(view.sentence or view.excerpt, MAX_EXTRACT_CHARS),
            "source": report.source,
            "language": article.language,
            "published_at": self.format_time(report.time),
            "url": article.url if len(article.url or "") <= MAX_URL_CHARS else None,
            "console_url": self._build_link("articles", article.key),
            "story": article.story.id,
            "is_copy": article.duplicate_of is not None,
            "watches": shorten_names(view.watches or []),
        }

    def format_story(self, story: Story) -> Result:
        return {
            "id": story.id,
            "headline": shorten_name(story.name),
            "article_count": story.articles,
            "source_count": len(story.sources),
            "first_sources": shorten_names(story.sources),
            "languages": shorten_names(story.languages),
            "first_at": self.format_time(story.first),
            "last_at": self.format_time(story.last),
            "topic": story.topic and shorten_name(story.topic.name),
            "console_url": self._build_link("stories", story.id),
        }

    def format_entity(self, entity: EntityCount) -> Result:
        return {
            "id": entity.id,
            "name": shorten_name(entity.name),
            "type": entity.type,
            "article_count": entity.articles,
            "tone": entity.tone,
            "console_url": self._build_link("entities", entity.id),
        }

    def format_series(self, series: Series, is_comparable: bool) -> Result:
        """Return the totals of `series`, and its last `MAX_POINTS` points."""
        return {
            "query": series.query,
            "read_as": series.read_as,
            "is_complete": series.complete,
            "article_count": series.articles,
            "source_count": series.sources,
            "share": round(series.share, 4),
            "previous_article_count": series.previous_articles if is_comparable else None,
            "tone": series.tone,
            "points": [
                {"start": point.start, "article_count": point.articles, "is_partial": point.partial}
                for point in series.points[-MAX_POINTS:]
            ],
            "omitted_point_count": max(len(series.points) - MAX_POINTS, 0),
            "peaks": [
                {
                    "start": peak.start,
                    "article_count": peak.articles,
                    "story": peak.story.id,
                    "headline": shorten_name(peak.story.name),
                    "console_url": self._build_link("stories", peak.story.id),
                }
                for peak in series.peaks
            ],
        }

    def format_time(self, time: datetime | None) -> str | None:
        return time.astimezone(self.zone).isoformat(timespec="seconds") if time else None

    def _build_link(self, collection: str, id: str) -> str | None:
        return build_console_url(self.console_url, f"/{collection}/{quote(id, safe='')}")


def format_paging(page: Page[Any]) -> Result:
    next_skip = page.skip + len(page.items) if page.has_more else None
    return {"total": page.total, "next_skip": next_skip, "up_to": page.up_to_number}


def shorten_name(name: str) -> str:
    return create_excerpt(name, MAX_NAME_CHARS)


def shorten_names(names: list[str]) -> list[str]:
    return [shorten_name(name) for name in names[:MAX_NAMES]]
