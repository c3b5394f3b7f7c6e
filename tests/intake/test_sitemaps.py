import gzip

import pytest

from newsprism.intake import read_articles, read_upload
from newsprism.intake.discovery import discover_feeds
from newsprism.intake.subscriptions import Subscription
from newsprism.settings import Settings
from tests.intake.web_site import build_page, run_web_site

SETTINGS = Settings(host_interval=0)
SITEMAP = """<?xml version="1.0" encoding="UTF-8"?><!-- <b>generated</b> -->
<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"
        xmlns:n="http://www.google.com/schemas/sitemap-news/0.9">
<url><loc>https://valley.example/about</loc></url>
<url><image:image><image:loc>https://valley.example/a.jpg</image:loc>
  <image:title>A photo</image:title></image:image>
  <loc> https://valley.example/dam?a=1&b=2 </loc>
  <n:news><n:publication><n:name>山谷日报</n:name><n:language>zh-cn</n:language></n:publication>
  <n:publication_date>2027-01-03T17:00:00+08:00</n:publication_date>
  <n:title><![CDATA[大坝溃决 & 村庄被淹]]></n:title></n:news></url></urlset>"""


def build_index(*urls):
    entries = "".join(f"<sitemap><loc>{url}</loc></sitemap>" for url in urls)
    return f"<sitemapindex>{entries}</sitemapindex>"


@pytest.mark.parametrize(
    "content",
    [
        SITEMAP.encode(),
        gzip.compress(SITEMAP.encode()),
        SITEMAP.replace("UTF-8", "UTF-16").encode("utf-16"),
    ],
    ids=["plain", "gzip", "utf-16"],
)
def test_news_entries_become_articles(content):
    (article,) = read_upload("sitemap.xml", content)
    assert (article.title, article.source, article.language) == (
        "大坝溃决 & 村庄被淹",
        "山谷日报",
        "zh",
    )
    assert article.url == "https://valley.example/dam?a=1&b=2"
    assert article.published_at.isoformat() == "2027-01-03T09:00:00+00:00"
    assert article.from_feed and article.text_extent == "headline"


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        ("<urlset><url><loc>https://valley.example/</loc></url></urlset>", "not a news sitemap"),
        ("<urlset>" + "<a>" * 100, "16 levels"),
        (SITEMAP[:-20], "malformed"),
        (build_index("https://valley.example/news.xml"), "only at its URL"),
    ],
    ids=["general", "deep", "truncated", "index"],
)
def test_unusable_sitemap_is_rejected_with_the_cause(content, reason):
    (rejected,) = read_upload("sitemap.xml", content.encode())
    assert reason in rejected.reason


def test_index_yields_its_news_sitemaps_under_the_rules_for_links():
    with run_web_site() as site, run_web_site() as other:
        urls = f"{site.url}/tags.xml", f"{site.url}/news-1.xml", f"{other.url}/news-2.xml"
        site.routes = {"/index.xml": build_index(*urls), "/news-1.xml": SITEMAP}
        article, rejected = read_articles([f"{site.url}/index.xml"], SETTINGS)
    assert article.source == "山谷日报" and "private address" in rejected.reason
    assert site.list_paths() == ["/index.xml", "/news-1.xml"] and not other.requests


@pytest.mark.parametrize(
    ("listed_path", "path"),
    [("/g/news.xml", "/g/news.xml"), ("/index.xml", "/g/news.xml"), ("/gone", "/news-sitemap.xml")],
)
def test_sitemap_is_discovered_from_the_site_address(listed_path, path):
    with run_web_site() as site:
        site.routes = {
            "/": build_page(),
            "/robots.txt": f"User-agent: *\r\nsitemap: {site.url}{listed_path}\r\n",
            "/index.xml": build_index(f"{site.url}/tags.xml", f"{site.url}/g/news.xml"),
            path: SITEMAP,
        }
        discovered = discover_feeds(site.url, SETTINGS, allow_private=True)
    assert discovered == [Subscription(site.url + path, "山谷日报 (news sitemap)")]
