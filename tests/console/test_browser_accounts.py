"""Sign-in and switching projects, in headless Chromium."""

from newsprism.usecases.accounts.users import add_user
from newsprism.usecases.projects import add_project
from tests.console.accounts import PASSWORD
from tests.console.consoles import serve_in_thread


def test_analyst_signs_in_and_switches_projects(tab, sample, open_dependencies):
    with serve_in_thread(open_dependencies()) as client:
        for name in ("Acme", "台積電", "Globex"):
            add_project(client.backend.database, name)
        add_user(client.backend.database, "Ana", "analyst", ["Acme", "台積電"], PASSWORD)
        tab.open(client, "/watches")
        tab.find_element("[name=name]").send_keys("ana")
        tab.navigate_via("[name=password]", PASSWORD)
        assert tab.get_texts("#project, #account") == ["Acme", "Ana"]
        tab.navigate_via("#new-watch [name=query]", "Chile")
        assert tab.get_texts(".saved a") == ["Chile"]

        tab.click("#switcher summary")
        assert tab.get_texts("#switcher a") == ["Acme", "台積電"]
        tab.navigate_via("#switcher a:not([aria-current])")
        assert tab.get_texts("#project") == ["台積電"] and tab.get_texts(".saved a") == []
        tab.open(client, "/stories")
        assert tab.get_texts("#project") == ["台積電"]
        tab.navigate_via("footer form button")
        assert tab.get_texts("h1") == ["Sign in to newsprism"]
