"""The page and the endpoints on which a briefing's next issue is edited and sent."""

import pytest

from newsprism.storage.alerts.briefings import read_issue, update_briefing_row
from newsprism.storage.alerts.destinations import register_destinations
from newsprism.usecases.briefings import BriefingOptions, add_briefing
from tests.console.consoles import create_client


@pytest.fixture
def backend(sample, open_backend):
    return open_backend()


@pytest.fixture
def briefing_id(backend):
    """Add a briefing whose next issue covers the whole sample."""
    id = add_briefing(backend.database, "Morning", BriefingOptions(stories=4)).id
    with backend.database.write() as connection:
        register_destinations(connection, {"desk": "Email"})
        update_briefing_row(connection, id, scheduled_at=10**9)
    return id


def list_story_ids(draft):
    return [entry["story"] for entry in draft["digest"]["chapters"][0]["entries"]]


def test_the_page_edits_and_sends_an_issue_once(backend, briefing_id):
    client, path = create_client(backend), f"/briefings/{briefing_id}/draft"
    draft = client.get(f"/api{path}").json()
    first, second, third, fourth = list_story_ids(draft)
    assert f'href="{path}"' in client.get("/digest").text
    form = {"issue": draft["issue"], "displayed": " ".join(list_story_ids(draft))}
    for fields in (
        {"swap": f"{second} {first}", "comment": "<b>Read</b>"},
        {"pin": fourth},
        {"drop": third},
    ):
        page = client.post(path, data=form | fields, follow_redirects=True).text
    assert "&lt;b&gt;Read" in page and "<b>Read" not in page
    assert f'name="reset" value="{third}"' in page
    assert list_story_ids(client.get(f"/api{path}").json()) == [fourth, second, first]

    form |= {"send_up_to": draft["up_to"], "comment": "Final"}
    assert "queued for delivery" in client.post(path, data=form, follow_redirects=True).text
    assert client.post(path, data=form).status_code == 409
    with backend.database.read() as connection:
        edits = read_issue(connection, briefing_id).edits
    assert (edits.comment, edits.dropped) == ("Final", (third,))
    assert client.get(f"/api{path}").json()["edits"]["edited_at"] is None


def test_the_api_edits_discards_and_sends_an_issue_once(backend, briefing_id):
    client, path = create_client(backend), f"/api/briefings/{briefing_id}"
    draft = client.get(f"{path}/draft").json()
    first, *others = list_story_ids(draft)
    assert client.patch(f"{path}/draft", json={"drop": [first]}).json()["dropped"] == [first]
    assert list_story_ids(client.get(f"{path}/draft").json()) == others
    client.delete(f"{path}/draft").raise_for_status()
    assert list_story_ids(client.get(f"{path}/draft").json()) == [first, *others]
    responses = [client.post(f"{path}/send", json={"issue": draft["issue"]}) for _ in range(2)]
    assert [response.status_code for response in responses] == [200, 409]
