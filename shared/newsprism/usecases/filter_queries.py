"""Filters as query text, for a watch, a trend or a digest, which take one query per subject."""

from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.text.query.syntax import About, Query


def format_filter_query(reader: Reader, filter: Filter) -> str:
    """Return one query that is equivalent to the queries and fields of `filter`."""
    fields = filter.fields()
    if len(filter.queries) == 1 and not fields:
        return filter.queries[0]
    parts = [_format_operand(reader.parse_query(text)) for text in filter.queries]
    for field in fields:
        terms = [format_field_query(field.name, value) for value in field.values]
        parts.append(f"({' OR '.join(terms)})" if len(terms) > 1 else terms[0])
    return " AND ".join(parts)


def format_field_query(name: str, value: str) -> str:
    """Return the query `name:value`, with `value` quoted unless it is one word."""
    return f"{name}:{quote_value(value)}"


def quote_value(value: str) -> str:
    """Return `value` as one operand of a query."""
    if value.isalnum() and value not in ("AND", "OR", "NOT", "TO", "NEAR"):
        return value
    escaped = value.replace("\\", "\\\\").replace('"', '\\"')
    return f'"{escaped}"'


def _format_operand(query: Query) -> str:
    """Keep the meaning of `query` beside an operator, where a plain phrase would become words."""
    if isinstance(query.root, About):
        return format_field_query("about", query.root.text)
    return query.text if query.text.isalnum() else f"({query.text})"
