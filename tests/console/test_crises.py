from newsprism.core.crises import Surge
from newsprism.storage.alerts.crises import insert_crisis
from newsprism.storage.queries.periods import get_default_period_end
from tests.console.consoles import create_client, extract_text


def test_crisis_alerts_in_pages_and_api(sample, open_backend):
    backend = open_backend()
    client = create_client(backend)
    id = client.post("/api/watches", json={"query": "language:en"}).json()["id"]
    assert client.post("/crisis-alerts", data={"watch": id}).status_code < 400
    assert client.get("/api/crisis-alerts").json()[0]["enabled"]
    with backend.read() as reader:
        time, number = int(get_default_period_end(reader).timestamp()), reader.last_number
    with backend.database.write() as connection:
        insert_crisis(
            connection, Surge("volume", 9, 0, 2.2, 0), time, watch=id, up_to_number=number
        )
    assert "9 articles in 6 hours (usually about 2)" in extract_text(client.get("/crises"))
    assert client.get("/api/crises").json()[0]["watch"] == id
    assert client.post(f"/crisis-alerts/{id}/remove").status_code < 400
    assert not client.get("/api/crisis-alerts").json()[0]["enabled"]
    response = client.put(f"/api/crisis-alerts/{id}", json={"destination": "missing"})
    assert response.status_code in (400, 422)
    assert client.put(f"/api/crisis-alerts/{id}").json()["enabled"]
    assert not client.delete(f"/api/crisis-alerts/{id}").json()["enabled"]
