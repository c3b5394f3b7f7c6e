"""The MCP server, through the SDK's client."""

import sys
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from threading import Thread
from types import SimpleNamespace

import httpx2
import pytest
import uvicorn
from anyio import create_task_group
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from newsprism.core.access import Actor, act_as
from newsprism.core.listeners import create_listener, get_listener_url
from newsprism.mcp_server.http import create_http_app
from newsprism.mcp_server.results import MAX_POINTS
from newsprism.mcp_server.tools import MAX_LIMIT, MAX_TEXT_CHARS
from newsprism.storage.queries.reader import open_reader
from newsprism.storage.schema.reviews import article_tags
from newsprism.usecases.accounts.api_keys import add_api_key, revoke_api_key
from newsprism.usecases.projects import add_project
from newsprism.usecases.search import show_article
from newsprism.usecases.watches import add_watch
from tests.linking.tagged import create_tagged

pytestmark = pytest.mark.anyio

CONSOLE_URL = "https://news.example"
LONG_BODY = " ".join(f"Sentence {index} is about chips." for index in range(500))


@pytest.fixture
def anyio_backend():
    return "asyncio"


@pytest.fixture
def archive(stages, news):
    """Store three articles. Each project has a watch, a tag and a read-only key."""
    subject, database = news.create_subject(), stages.state.database
    items = [
        create_tagged(
            news, text, topic, source=source, url=f"https://{source}.example/1", published_at=time
        )
        for text, topic, source, time in [
            (f"[Nvidia-] is sued\n{LONG_BODY}", subject, "a", "2024-09-01T10:00:00Z"),
            ("[Nvidia-] faces a lawsuit", subject, "b", "2024-09-01T11:00:00Z"),
            ("[Nvidia+] 실적 발표", None, "c", "2024-01-01T10:00:00Z"),
        ]
    ]
    stages.track(items)
    key, secrets, watch_ids = items[0].article.key, {}, {}
    with open_reader(stages.state) as reader:
        number = show_article(reader, key).view.number
    add_project(database, "acme", [])
    for project in ("acme", "default"):
        with act_as(Actor(project=project)):
            watch_ids[project] = add_watch(database, "Nvidia", name=f"{project}-watch").id
            secrets[project] = add_api_key(database, "assistant", read_only=True).secret
        with database.write() as connection:
            row = {"project": project, "tag": f"{project}tag", "number": number}
            connection.execute(article_tags.insert(), row)
    return SimpleNamespace(database=database, key=key, secrets=secrets, watch_ids=watch_ids)


@pytest.fixture
def url(stages, archive):
    settings = replace(stages.settings, console_url=CONSOLE_URL)
    app = create_http_app(archive.database, partial(open_reader, stages.state), settings)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, ws="none"))
    with create_listener("127.0.0.1", 0) as listener:
        thread = Thread(target=server.run, args=([listener],))
        endpoint = f"{get_listener_url(listener)}/mcp"
        thread.start()
        yield endpoint
        server.should_exit = True
        thread.join()


@asynccontextmanager
async def connect_http(url, secret, mode="auto"):
    headers = {"Authorization": f"Bearer {secret}"}
    async with (
        httpx2.AsyncClient(headers=headers, timeout=60, trust_env=False) as http_client,
        Client(streamable_http_client(url, http_client=http_client), mode=mode) as client,
    ):
        yield client


async def call_tool(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def get_error(client, name, **arguments):
    result = await client.call_tool(name, arguments)
    assert result.is_error
    return result.content[0].text


async def assert_isolated(client, archive, own, other):
    watches = (await call_tool(client, "list_watches"))["watches"]
    assert [watch["name"] for watch in watches] == [f"{own}-watch"]
    article = await call_tool(client, "read_article", key=archive.key)
    assert article["watches"] == [f"{own}-watch"]
    for query, total in [(f"tag:{own}tag", 1), (f"tag:{other}tag", 0), (f'watch:"{own}-watch"', 3)]:
        assert (await call_tool(client, "search_articles", query=query))["total"] == total
    for name in (f"{other}-watch", archive.watch_ids[other]):
        assert "no watch" in await get_error(client, "search_articles", query=f'watch:"{name}"')


async def test_stdio_serves_the_selected_project(stages, archive):
    arguments = ["-m", "newsprism.app", "mcp", "--state", str(stages.settings.state)]
    parameters = StdioServerParameters(command=sys.executable, args=[*arguments, "--project=acme"])
    async with Client(parameters) as client:
        tools = (await client.list_tools()).tools
        assert len(tools) == 7 and all(tool.annotations.read_only_hint for tool in tools)
        await assert_isolated(client, archive, "acme", "default")


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_concurrent_http_clients_see_only_their_projects(url, archive, mode):
    async def check_project(own, other):
        async with connect_http(url, archive.secrets[own], mode) as client:
            await assert_isolated(client, archive, own, other)

    async with create_task_group() as tasks:
        tasks.start_soon(check_project, "acme", "default")
        tasks.start_soon(check_project, "default", "acme")


async def test_http_requires_an_active_read_only_key(url, archive):
    writable = add_api_key(archive.database, "writer").secret
    revoke_api_key(archive.database, "assistant")
    expected = {None: 401, "npk_wrong": 401, archive.secrets["default"]: 401, writable: 403}
    async with httpx2.AsyncClient(timeout=60, trust_env=False) as client:
        for secret, status in expected.items():
            headers = {"Authorization": f"Bearer {secret}"} if secret else {}
            response = await client.post(url, headers=headers, json={})
            assert response.status_code == status and "--read-only" in response.json()["error"]


async def test_results_have_links_and_bounds(url, archive):
    async with connect_http(url, archive.secrets["acme"]) as client:
        page = await call_tool(client, "search_articles", query="Nvidia", order="earliest", limit=2)
        assert (page["total"], page["next_skip"]) == (3, 2)
        korean, sued = page["articles"]
        assert (korean["headline"], korean["url"]) == ("Nvidia 실적 발표", "https://c.example/1")
        assert sued["console_url"] == f"{CONSOLE_URL}/articles/{archive.key}?project=acme"

        first = await call_tool(client, "read_article", key=archive.key)
        rest = await call_tool(client, "read_article", key=archive.key, offset=first["next_offset"])
        assert len(first["text"]) == MAX_TEXT_CHARS and rest["next_offset"] is None
        assert first["text"] + rest["text"] == LONG_BODY

        filters = {"since": "2024-09-01", "to": "2024-09-01"}
        (story,) = (await call_tool(client, "list_stories", filters=filters))["stories"]
        assert story["source_count"] == 2 and story["article"]["story"] == story["id"]
        details = await call_tool(client, "read_story", id=story["id"])
        assert [article["source"] for article in details["articles"]] == ["a", "b"]

        (entity,) = (await call_tool(client, "list_entities"))["entities"]
        assert entity["tone"] == {"negative": 2, "neutral": 0, "positive": 1}

        (series,) = (await call_tool(client, "compare_trends", queries=["Nvidia"]))["series"]
        assert (series["article_count"], len(series["points"])) == (3, MAX_POINTS)
        assert series["omitted_point_count"] == 245 - MAX_POINTS


async def test_invalid_arguments_give_errors_that_name_the_cause(url, archive):
    async with connect_http(url, archive.secrets["acme"]) as client:
        for name, arguments, expected in [
            ("search_articles", {"limit": MAX_LIMIT + 1}, "limit"),
            ("search_articles", {"query": "(Nvidia"}, "("),
            ("search_articles", {"filters": {"project": "default"}}, "project"),
            ("list_stories", {"filters": {"since": "soon"}}, "since"),
            ("read_article", {"key": "missing"}, "no article has the key"),
        ]:
            assert expected in await get_error(client, name, **arguments)
