"""The entries of a watch's Atom feed."""

from newsprism.storage.alerts.watches import Watch
from newsprism.storage.queries.articles import list_articles
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.periods import restrict_to_last_days
from newsprism.storage.queries.reader import Reader
from newsprism.storage.queries.representatives import select_representative_articles
from newsprism.storage.queries.stories import list_top_stories
from newsprism.storage.queries.views import ArticleView

MAX_ENTRIES = 100
EMERGING_DAYS = 2  # The period of a feed of emerging stories.


def list_feed_entries(reader: Reader, watch: Watch) -> dict[str, ArticleView]:
    """Return the latest matches by article key, or one article per emerging story by story id."""
    if not watch.emerging:
        views = list_articles(reader, watch.build_filter(), limit=MAX_ENTRIES).items
        return {view.article.key: view for view in views}
    base = Filter(muted=bool(watch.query or watch.topic))
    filter = watch.build_filter(restrict_to_last_days(reader, base, EMERGING_DAYS))
    return {
        story.id: view
        for story in list_top_stories(reader, filter, emerging=True, limit=MAX_ENTRIES)
        for view in select_representative_articles(reader, Filter(stories=(story.id,)), 1)
    }
