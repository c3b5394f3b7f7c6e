"""The query parameters of the Digest page and the digest endpoint."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query

from newsprism.console.backend import ConsoleBackend
from newsprism.console.parameters import SelectionParameters, Values
from newsprism.storage.queries.reader import Reader
from newsprism.usecases.briefing_drafts import Draft, show_draft
from newsprism.usecases.digest_subjects import Subjects
from newsprism.usecases.digests import DEFAULT_STORY_LIMIT, MAX_HOURS, Digest, compile_digest
from newsprism.usecases.selection import Selection


@dataclass(frozen=True)
class DigestRequest:
    subjects: Subjects
    selection: Selection  # The period, and the filters that apply to every subject.
    hours: int | None
    limit: int

    def compile(self, backend: ConsoleBackend, reader: Reader) -> Digest:
        return compile_digest(
            reader,
            self.subjects,
            self.selection,
            hours=self.hours,
            limit=self.limit,
            translate=backend.dependencies.translate,
            language=backend.settings.name_language,
        )


async def _parse_digest_request(
    selection: SelectionParameters,
    watch: Annotated[Values, Query(description="A watch's id or name")] = None,
    hours: Annotated[
        int | None, Query(ge=1, le=MAX_HOURS, description="The period's length; 24 by default")
    ] = None,
    limit: Annotated[
        int, Query(ge=1, le=100, description="Maximum stories per subject")
    ] = DEFAULT_STORY_LIMIT,
) -> DigestRequest:
    requested = selection.filter
    subjects = Subjects(
        tuple(filter(None, watch or ())), requested.queries, requested.topics, requested.sections
    )
    rest = selection.replace_filter(queries=(), topics=(), sections=())
    return DigestRequest(subjects, rest, hours, limit)


def read_draft(backend: ConsoleBackend, reader: Reader, id: str) -> Draft:
    return show_draft(reader, id, backend.dependencies.translate, backend.settings.name_language)


RequestedDigest = Annotated[DigestRequest, Depends(_parse_digest_request)]
