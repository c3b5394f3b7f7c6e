"""The query fields `tag:` and `reviewed:`, which select by a project's annotations."""

from sqlalchemy import exists, select

from newsprism.storage.queries.sql import Condition
from newsprism.storage.schema import articles
from newsprism.storage.schema.reviews import article_reviews, article_tags
from newsprism.text.query.syntax import Field
from newsprism.text.single_line import to_single_line

REVIEW_FIELDS = ("tag", "reviewed")


def normalize_tag(tag: str) -> str:
    """Return the stored form of `tag`: one line, in lower case, without a leading hash sign."""
    return to_single_line(tag).lstrip("# ").lower()


def build_review_condition(field: Field, project: str) -> Condition:
    if field.name == "tag":
        has_tag = article_tags.c.tag.in_(list(map(normalize_tag, field.values)))
        numbers = select(article_tags.c.number).where(article_tags.c.project == project, has_tag)
        return articles.c.number.in_(numbers)
    is_reviewed = exists().where(
        article_reviews.c.project == project, article_reviews.c.number == articles.c.number
    )
    return is_reviewed if field.values[0].lower() == "yes" else ~is_reviewed
