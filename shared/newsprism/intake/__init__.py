"""Ingress: files, feeds and Kafka records become cleaned, stamped articles."""

from newsprism.intake.following import follow_feeds
from newsprism.intake.labels import get_labels, normalize_label
from newsprism.intake.reader import read_articles, read_upload
from newsprism.intake.records import decode_article, parse_article, to_record
from newsprism.intake.rows import Rejected, Skipped

__all__ = [
    "Rejected",
    "Skipped",
    "decode_article",
    "follow_feeds",
    "get_labels",
    "normalize_label",
    "parse_article",
    "read_articles",
    "read_upload",
    "to_record",
]
