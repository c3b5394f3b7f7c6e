import time
from itertools import pairwise

import pytest

from newsprism.intake import read_articles
from newsprism.intake.pacing import MAX_RETRY_AFTER_SECONDS, parse_retry_after
from newsprism.settings import Settings
from tests.intake.samples import build_feed, build_item
from tests.intake.web_site import run_web_site

DATE = "Sun, 03 Jan 2027 09:00:00 GMT"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("120", 120),
        ("Sun, 03 Jan 2027 09:02:00 GMT", 120),
        ("Sunday, 03-Jan-27 09:02:00 GMT", 120),
        ("Sun Jan  3 09:02:00 2027", 120),
        ("Sun, 03 Jan 2027 08:00:00 GMT", 0),
        ("9" * 500, MAX_RETRY_AFTER_SECONDS),
        *((invalid, 0) for invalid in ("", "-5", "soon", "nan", "²")),
    ],
)
def test_retry_after_is_parsed_in_both_forms(value, expected):
    assert parse_retry_after(value, DATE) == expected


def test_all_feeds_of_a_rate_limited_host_deliver_and_obey_retry_after():
    accepted_times, refused_times = [0.0], []

    def respond(title):
        if time.monotonic() < accepted_times[-1] + 0.2:
            refused_times.append(time.monotonic())
            return 429, {"Retry-After": "1"}, b""
        accepted_times.append(time.monotonic())
        return 200, {}, build_feed(build_item(title))

    with run_web_site() as site:
        site.routes = {f"/{title}": lambda title=title: respond(title) for title in "ABCD"}
        urls = [site.url + path for path in site.routes]
        articles = list(read_articles(urls, Settings(host_interval=0.15)))
    assert sorted(article.title for article in articles) == list("ABCD")
    for path in site.routes:
        times = [time for requested, time, _ in site.requests if requested == path]
        assert all(later - earlier >= 1 for earlier, later in pairwise(times))


def test_requests_to_one_host_are_paced():
    with run_web_site() as site:
        start_time = time.monotonic()
        list(read_articles([f"{site.url}/{n}" for n in range(4)], Settings(host_interval=0.1)))
    times = sorted(time for _, time, _ in site.requests)
    assert [time >= start_time + 0.1 * index for index, time in enumerate(times)] == [True] * 4


def test_long_retry_after_pauses_the_whole_host():
    with run_web_site() as site:
        site.routes["/first"] = 503, {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}, b""
        urls = [f"{site.url}/first", f"{site.url}/second"]
        first, second = read_articles(urls, Settings(host_interval=2))
    assert first.reason == "HTTP 503 Service Unavailable" and "Retry-After" in second.reason
    assert site.list_paths() == ["/first"]
