"""The names of discovered topics whose members share no more than a section."""

from newsprism.core.events.articles import SECTION_IDS

SECTION_NAMES = {section: section.capitalize() for section in SECTION_IDS} | {
    "arts, culture, entertainment and media": "Entertainment",
    "conflict, war and peace": "War and conflict",
    "crime, law and justice": "Crime and courts",
    "disaster, accident and emergency incident": "Disasters and accidents",
    "economy, business and finance": "Business",
    "labour": "Work",
    "lifestyle and leisure": "Lifestyle",
    "politics and government": "Politics",
}
# States of formats 1 and 2 also contain topics that are named "Miscellaneous".
GENERIC_NAMES = (*SECTION_NAMES.values(), "Miscellaneous")
