"""The subjects of a report: its clients, and the rivals that they are compared with."""

from typing import NamedTuple

from msgspec import structs

from newsprism.errors import InvalidInput
from newsprism.storage.queries.filter import Filter
from newsprism.storage.queries.reader import Reader
from newsprism.usecases.digest_subjects import (
    Subjects,
    authorise_subjects,
    resolve_subjects,
    validate_subjects,
)
from newsprism.usecases.watches import list_watches

MAX_CLIENTS = 5  # Further clients are only compared.


class ReportSubject(NamedTuple):
    name: str
    filter: Filter
    is_client: bool


def resolve_report_subjects(
    reader: Reader, subjects: Subjects, period: Filter
) -> list[ReportSubject]:
    """Return `subjects` within `period`, the clients first.

    The default is the project's client and rival watches or, if no watch has a role, all of its
    watches as clients. Otherwise, if no subject has the role of client, the first one takes it.
    """
    watches = [watch for watch in list_watches(reader) if not watch.emerging]
    clients = [watch.id for watch in watches if watch.role == "client"]
    if not subjects:
        others = [watch.id for watch in watches if not watch.role]
        rivals = [watch.id for watch in watches if watch.role == "rival"]
        clients = clients or others
        if not (ids := (*clients, *rivals)):
            raise InvalidInput(
                "a report needs a subject: give a query, or add a watch to the project"
            )
        subjects = structs.replace(subjects, watches=ids)
    subjects = authorise_subjects(reader, validate_subjects(reader, subjects))
    period = subjects.apply_filters(period)
    client_ids = tuple(id for id in subjects.watches if id in clients)
    resolved = resolve_subjects(reader, subjects, period)
    if invalid := next((subject for subject in resolved if subject.problem), None):
        raise InvalidInput(f"the subject {invalid.title} is invalid: {invalid.problem}")
    marked = resolve_subjects(reader, Subjects(client_ids), period) if client_ids else resolved[:1]
    result = [
        ReportSubject(subject.title, subject.filter, subject in marked[:MAX_CLIENTS])
        for subject in resolved
    ]
    return sorted(result, key=lambda subject: not subject.is_client)
