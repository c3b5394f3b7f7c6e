from tests.console.consoles import extract_text


def test_outlets_are_imported_and_summed_by_pages_and_api(client):
    source = client.get("/api/counts").json()[0]["value"]
    table = f"Outlet,Tier,Audience\n{source},1,2500\n<b>Bold</b>,2,\n".encode()
    response = client.post("/outlets", files={"file": ("outlets.csv", table)})
    assert response.status_code < 400
    assert "&lt;b&gt;Bold" in client.get("/outlets").text
    text = extract_text(client.get("/reach?by=tier&days=0"))
    assert "reach 2,500" in text and "Unknown" in text
    assert client.put("/api/outlets", content=b"Outlet,Tier\nPost,top\n").status_code in (400, 422)
    reach = client.get("/api/reach").json()
    assert reach["reach"] == 2500
    response = client.get("/api/counts?by=country")
    unknown_count = int(response.headers["X-Unknown-Count"])
    assert sum(row["articles"] for row in response.json()) + unknown_count == reach["articles"]
    assert unknown_count and "Unknown" in extract_text(client.get("/counts?by=country"))
    assert client.delete("/api/outlets").json()["previous_outlets"] == 2
    assert client.put("/api/outlets", content=table).json()["outlets"] == 2
    assert client.get("/api/outlets").json()[0]["audience"] == 2500
