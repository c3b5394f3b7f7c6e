"""The review queue, by keyboard, in headless Chromium."""

from selenium.webdriver import ActionChains

from tests.console.consoles import serve_in_thread


def test_queue_is_worked_by_keyboard(tab, sample, open_dependencies):
    def press_keys(keys, outcome):
        tab.browser.execute_script("document.getElementById('outcome').textContent = ''")
        ActionChains(tab.browser).send_keys(keys).perform()
        tab.wait_for_text("#outcome", outcome)
        return tab.get_texts("#queue h3")

    with serve_in_thread(open_dependencies()) as client:
        client.post("/api/watches", json={"query": "Chile"}).raise_for_status()
        tab.open(client, "/review?days=0")
        headlines = tab.get_texts("#queue h3")
        assert len(headlines) >= 3
        assert headlines[1] not in press_keys("jx", "Not relevant")
        assert press_keys("u", "Undone") == headlines
        assert tab.get_texts("#queue [aria-current] h3") == headlines[1:2]
        press_keys("ktexclusive\n", "Added")
        assert tab.get_texts("#queue [aria-current] .badge") == ["exclusive"]
        assert press_keys("e", "Reviewed") == headlines[1:]
        assert press_keys("ae", "Reviewed") == []
        reviewed = client.get("/api/review?status=reviewed&days=0").json()
        assert [entry["annotations"]["tags"] for entry in reviewed[:2]] == [["exclusive"], []]
        assert len(reviewed) == len(headlines)
