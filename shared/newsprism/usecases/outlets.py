"""Use cases for a project's table of outlets."""

from msgspec import Struct

from newsprism.core.access import require_permission
from newsprism.core.outlets import Outlet
from newsprism.storage.database import Database
from newsprism.storage.outlets import replace_outlets
from newsprism.storage.queries.outlets import Reach, compute_reach
from newsprism.storage.queries.reader import Reader
from newsprism.text.outlet_index import OutletIndex, get_outlet_rank
from newsprism.usecases.changes import begin_change
from newsprism.usecases.selection import Selection


class DuplicateOutlet(Struct):
    name: str
    same_as: str  # The name of the imported outlet that has the same publisher identity.


class OutletChange(Struct):
    outlets: int
    previous_outlets: int
    duplicates: list[DuplicateOutlet] = []  # They were not imported.


def import_outlets(database: Database, content: bytes, encoding: str | None = None) -> OutletChange:
    """Replace the project's outlets by the CSV or Excel file `content`, unless a row is invalid.

    Of several rows for one publisher, the one with the best tier and audience is imported.
    """
    from newsprism.intake.outlet_files import read_outlet_file

    require_permission("edit")
    index, duplicates = OutletIndex(), []
    for outlet in sorted(read_outlet_file(content, encoding), key=get_outlet_rank):
        if (imported := index.add_outlet(outlet)) is not outlet:
            duplicates.append(DuplicateOutlet(outlet.name, imported.name))
    with begin_change(database, "edit") as change:
        previous_count = replace_outlets(change.connection, change.project, index.outlets)
        change.record(f"imported a table of {len(index.outlets):,} outlets")
    return OutletChange(len(index.outlets), previous_count, duplicates)


def clear_outlets(database: Database) -> OutletChange:
    with begin_change(database, "edit") as change:
        if previous_count := replace_outlets(change.connection, change.project, []):
            change.record(f"removed the table of {previous_count:,} outlets")
    return OutletChange(0, previous_count)


def list_outlets(reader: Reader) -> list[Outlet]:
    """Return the project's outlets by tier, and then by descending audience."""
    require_permission("read")
    return reader.outlets.outlets


def measure_reach(reader: Reader, selection: Selection) -> Reach:
    """Count the selected articles and sum their reach, by outlet, country and tier."""
    require_permission("read")
    return compute_reach(reader, selection.resolve(reader))
