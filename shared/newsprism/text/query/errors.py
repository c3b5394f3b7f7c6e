"""The query syntax error."""

from newsprism.errors import BadRecord

CONTEXT_LENGTH = 24  # A message quotes this many characters of the query.


class QuerySyntaxError(BadRecord):
    """A query is invalid. `position` is the index of the offending character."""

    def __init__(self, problem: str, query: str, position: int) -> None:
        context = query[position : position + CONTEXT_LENGTH]
        location = f"at character {position + 1} (“{context}”)" if context else "at its end"
        super().__init__(f"the query cannot be read {location}: {problem}")
        self.position = position
