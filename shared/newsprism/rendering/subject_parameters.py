"""Subjects as the query parameters of the console's pages."""

from newsprism.usecases.digest_subjects import Subjects


def build_digest_parameters(subjects: Subjects) -> dict[str, object]:
    """Return the query parameters of a page for `subjects` and their filters."""
    return {
        "watch": subjects.watches,
        "q": subjects.queries,
        "topic": subjects.topics,
        "section": subjects.sections,
        "language": subjects.languages,
        "source": subjects.sources,
        "country": subjects.countries,
        "story": subjects.story_ids,
        "entity": subjects.entities,
        "tone": subjects.tones,
        "copies": None if subjects.copies else "false",
    }
