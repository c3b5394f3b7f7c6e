"""The objects that a project owns, for the route walk in `test_access.py`.

Each function runs as each project in turn. It puts `marker` in every text of its objects, and
returns their ids and names, which outsiders then try in every route.
"""

from newsprism.core.access import get_actor
from newsprism.core.crises import Surge
from newsprism.storage.alerts.crises import insert_crisis
from newsprism.usecases.accounts.api_keys import add_api_key
from newsprism.usecases.briefing_drafts import DraftChanges, edit_draft
from newsprism.usecases.briefings import BriefingOptions, add_briefing
from newsprism.usecases.crises import enable_crisis_alert
from newsprism.usecases.digest_subjects import Subjects
from newsprism.usecases.outlets import import_outlets
from newsprism.usecases.reports.branding import update_branding
from newsprism.usecases.reports.compilation import ReportRequest, save_commentary
from newsprism.usecases.reports.scheduling import schedule_report
from newsprism.usecases.reviews import annotate_articles
from newsprism.usecases.watches import add_watch

FACTORIES = []


def creates_objects(factory):
    FACTORIES.append(factory)
    return factory


@creates_objects
def create_watch_and_briefing(database, marker, article_key):
    watch = add_watch(database, f"Chile OR {marker}", name=f"{marker}watch")
    briefing = add_briefing(database, f"{marker}briefing", BriefingOptions(watches=(watch.id,)))
    edit_draft(database, briefing.id, DraftChanges(comment=f"{marker}comment"))
    return [watch.id, watch.name, briefing.id]


@creates_objects
def create_crisis(database, marker, article_key):
    alert = enable_crisis_alert(database, f"{marker}watch")
    columns = {"watch": alert.watch, "project": get_actor().project, "up_to_number": 1}
    with database.write() as connection:
        insert_crisis(connection, Surge("volume", 9, 0, 1, 0), 86_400, **columns)
    return []  # Its id is that of the watch.


@creates_objects
def create_outlets(database, marker, article_key):
    import_outlets(database, f"Outlet,Tier\n{marker}outlet,1\n".encode())
    return [f"{marker}outlet"]


@creates_objects
def create_report(database, marker, article_key):
    subjects = Subjects(watches=(add_watch(database, f"Peru OR {marker}").id,))
    update_branding(database, f"{marker}client")
    save_commentary(database, ReportRequest(), f"{marker}commentary")
    return [schedule_report(database, "week", subjects, name=f"{marker}report").id]


@creates_objects
def create_api_key(database, marker, article_key):
    return [add_api_key(database, f"{marker}key").key.id]


@creates_objects
def create_annotations(database, marker, article_key):
    watch = add_watch(database, "Chile", name=f"{marker}profile", aliases=[f"{marker}alias"])
    options = {"add_tags": [f"{marker}tag"], "note": f"{marker}note", "reviewed": True}
    annotations = annotate_articles(
        database, [article_key], watch=watch.id, relevance="irrelevant", **options
    )
    return [watch.id, f"{marker}tag", annotations[article_key].notes[0].id]
