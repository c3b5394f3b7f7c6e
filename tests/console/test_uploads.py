"""The preview of an upload, and its resumption after a restart."""

import io
import json
import threading

import pytest
from openpyxl import Workbook

from newsprism.storage.schema.uploads import upload_files
from newsprism.usecases.maintenance import forget_articles
from tests.console.consoles import create_client, extract_text, serve_in_thread
from tests.harness.plain_client import wait_until

TABLE = """Export
Kop;Wanneer;Krant
"Café sluit, na 40 jaar";01/02/2027;Bode
Brug open;03/04/2027;Bode
"""
OPTIONS = {"field": ["title=Kop", "published_at=Wanneer", ""], "encoding": "cp1252"}


def count_stored_files(backend):
    with backend.database.read() as connection:
        return len(connection.execute(upload_files.select()).all())


def test_preview_asks_for_columns_and_date_order_before_loading(open_backend):
    client = create_client(backend := open_backend())
    files = {"file": ("news.csv", TABLE.encode("cp1252"))}
    page = client.post("/uploads", files=files, data={"preview": "1"})
    path, text = page.url.path, extract_text(page)
    assert "Choose the column" in text and "Kop: Café sluit" in text and "--" not in text
    assert "Choose the date order" in client.get(path, params=OPTIONS).text
    assert client.post(path, data=OPTIONS).status_code == 422
    assert client.get(path, params={"encoding": "none"}).status_code == 422

    options = OPTIONS | {"date_order": "day-first"}
    assert "1 February 2027" in client.get(path, params=options).text
    assert backend.uploads.pending.empty()
    client.post(path, data=options).raise_for_status()
    first, _ = backend.uploads.pending.get_nowait()[1]
    assert (first.title, first.published_at.month) == ("Café sluit, na 40 jaar", 2)
    assert client.post(path, data=options).status_code == 404

    page = client.post("/uploads", files=files, data={"preview": "1"})
    client.post(f"{page.url.path}/discard").raise_for_status()
    assert count_stored_files(backend) == 1


def build_workbook(*rows):
    workbook, file = Workbook(), io.BytesIO()
    for row in rows:
        workbook.active.append(row)
    workbook.save(file)
    return file.getvalue()


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.xlsx", build_workbook(["Export"], ["Kop", "date"], ["Brug open", "13/02/2027"])),
        ("a.jsonl", b'{"Kop": "Brug open", "date": "13/02/2027"}'),
    ],
    ids=["xlsx", "jsonl"],
)
def test_api_previews_unrecognised_columns(read_only_client, name, content):
    preview = read_only_client.post(f"/api/uploads/preview?name={name}", content=content).json()
    assert preview["columns"] == {"Kop": "Brug open", "date": "13/02/2027"}
    assert (preview["fields"], preview["date_order"]) == ({"published_at": "date"}, "day-first")


def test_interrupted_upload_resumes_after_its_last_saved_batch(open_backend, open_dependencies):
    rows = [{"id": str(index), "Kop": f"Bridge {index} opens"} for index in range(4)]
    content = "\n".join(["{", *map(json.dumps, rows)])
    backend, stop = open_backend(), threading.Event()
    url = "/api/uploads?name=a.ndjson&field=title=Kop"
    create_client(backend).post(url, content="}" + content).raise_for_status()

    def interrupt_after_one_batch(items):
        yield list(items)[:3]
        stop.set()
        yield []

    backend.dependencies.iter_batches = interrupt_after_one_batch
    backend.ingestion.process_uploads(stop)
    backend.ingestion.close()

    with serve_in_thread(open_dependencies()) as client:
        wait_until(lambda: not count_stored_files(client.backend))
        (upload,) = client.get("/api/uploads").json()
        assert (upload["status"], upload["accepted"], upload["rejected"]) == ("done", 4, 1)
        assert "resumed after a restart" in client.get("/feeds").text
        assert len(client.get("/api/articles").json()) == 4


def test_forget_deletes_the_files_of_unfinished_uploads(sample, open_backend):
    backend = open_backend()
    backend.uploads.submit_file("a.txt", b"A headline")
    forget_articles(backend.find_state(), ids=["s01"])
    assert count_stored_files(backend) == 0
    (restarted := open_backend()).uploads.resume()
    (upload,) = restarted.uploads.list_recent()
    assert upload.status == "failed" and "upload it again" in upload.problems[0]
