"""Login, live updates and layout, in headless Chromium."""

from selenium.webdriver import ActionChains, Keys

from tests.console.browser import resize_viewport
from tests.console.consoles import get_discovered_topics, serve_in_thread
from tests.samples import make_article

TOKEN = "a-token-for-the-browser"

# Returns the minimum WCAG contrast ratio among the elements that a selector finds.
MIN_CONTRAST_SCRIPT = """
const pixel = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
const luminance = (colour) => {
  pixel.fillStyle = colour;
  pixel.fillRect(0, 0, 1, 1);
  const [r, g, b] = [...pixel.getImageData(0, 0, 1, 1).data].map((value) => value / 255)
    .map((value) => value <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4);
  return 0.2126 * r + 0.7152 * g + 0.0722 * b + 0.05;
};
return Math.min(...[...document.querySelectorAll(arguments[0])].map((element) => {
  const style = getComputedStyle(element);
  const ratio = luminance(style.color) / luminance(style.backgroundColor);
  return Math.max(ratio, 1 / ratio);
}));
"""


def test_sample_loads_and_new_articles_are_announced(tab, open_dependencies):
    with serve_in_thread(open_dependencies()) as client:
        tab.open(client)
        tab.find_element("#sample button").click()
        tab.wait_until(lambda: tab.find_element("#total").text == "64 articles")

        tab.find_element("[name=q]").send_keys("half a thou")
        client.backend.ingestion.store([make_article("BBC: رئيس الوزراء يستقيل", language="ar")])
        tab.wait_until(lambda: tab.find_element(".arrivals").text == "Show 1 new article")
        assert tab.find_element("[name=q]").get_attribute("value") == "half a thou"

        tab.open(client, "/search?q=BBC")
        assert tab.find_element("#results h3").value_of_css_property("direction") == "rtl"
    assert tab.browser.get_log("browser") == []


def test_login_reading_curation_and_logout(tab, sample, open_dependencies):
    with serve_in_thread(open_dependencies(token=TOKEN)) as client:
        client.headers["Authorization"] = f"Bearer {TOKEN}"
        tab.open(client)
        tab.navigate_via("[name=token]", TOKEN)
        ActionChains(tab.browser).send_keys(Keys.TAB, Keys.ENTER).perform()
        assert tab.browser.switch_to.active_element.tag_name == "main"

        tab.find_element(".period summary").click()
        tab.browser.execute_script("for (const day of all('[type=date]')) day.value = '2027-01-01'")
        tab.navigate_via(".period button")
        first_day = client.get("/api/articles?since=2027-01-01&to=2027-01-01")
        assert tab.find_element("h1").text == "Friday 1 January 2027"
        assert tab.find_element("#total").text == f"{first_day.headers['X-Total-Count']} articles"

        tab.navigate_via("#new-topics li a")
        name = tab.find_element("h1").text
        other = next(
            topic["name"] for topic in get_discovered_topics(client) if topic["name"] != name
        )
        tab.find_element("#merge summary").click()
        tab.find_element("#merge input").send_keys(other[1:])
        tab.wait_until(lambda: tab.find_element("#merge option").get_attribute("value") == other)

        tab.find_element("#rename summary").click()
        tab.find_element("#rename input").clear()
        tab.find_element("#rename input").send_keys(other + "\n")
        assert tab.find_element("#rename [role=alert]").text.startswith("Another topic is called")
        assert tab.find_element("#rename input").get_attribute("value") == other

        tab.find_element("#promote summary").click()
        ActionChains(tab.browser).double_click(tab.find_element("#promote button")).perform()
        assert tab.find_element(".notice").text.startswith(f"Promoted “{name}”")
        tab.navigate_via(".notice button")
        assert tab.find_element("#total").text == "2 decisions"

        tab.navigate_via("form[action='/logout'] button")
        tab.browser.back()
        tab.wait_until(lambda: "next=%2Fhistory" in tab.browser.current_url)
        assert tab.find_element("h1").text == "Sign in to newsprism"


def test_pages_fit_320_pixels_and_badges_meet_wcag_contrast(tab, sample, open_dependencies):
    with serve_in_thread(open_dependencies()) as client:
        client.post("/api/watches", json={"query": "Chile"})
        topic, story = (
            get_discovered_topics(client)[0]["id"],
            client.get("/api/stories").json()[0]["id"],
        )
        paths = ["/", "/stories", "/topics", "/search?q=Chile", "/trends?q=Chile&q=NATO", "/digest"]
        resize_viewport(tab.browser, 320, 640)
        for path in [*paths, "/watches", "/feeds", "/beats", f"/topic?id={topic}"]:
            tab.open(client, path)
            assert tab.browser.execute_script("return document.documentElement.scrollWidth") <= 320
        assert tab.find_element("#manage").rect["y"] < 640
        for link in tab.browser.find_elements("css selector", ".masthead nav a"):
            assert link.rect["x"] + link.rect["width"] <= 320
        assert tab.find_element(".masthead nav").value_of_css_property("overflow") == "visible"

        tab.open(client, f"/stories/{story}")
        for scheme in ("dark", "light"):
            features = [{"name": "prefers-color-scheme", "value": scheme}]
            tab.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", {"features": features})
            assert 4.5 <= tab.browser.execute_script(MIN_CONTRAST_SCRIPT, ".badge") <= 21
    assert tab.browser.get_log("browser") == []
