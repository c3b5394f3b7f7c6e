import re

from tests.deploy.variants import ROOT, STAGES, run_tool

CONFIG_DIRECTORY = ROOT / "deploy/prometheus"
RULES = (CONFIG_DIRECTORY / "alerts.yml").read_text()


def test_promtool_accepts_config_and_rules(find_tool):
    assert "SUCCESS" in run_tool(
        find_tool("promtool"), "check", "config", CONFIG_DIRECTORY / "prometheus.yml"
    )


def test_every_alert_rule_passes_its_test_cases(find_tool):
    cases = CONFIG_DIRECTORY / "alerts.test.yml"
    assert "SUCCESS" in run_tool(find_tool("promtool"), "test", "rules", cases)
    tested = re.findall(r"alertname\W+(\w+)", cases.read_text())
    assert set(tested) == set(re.findall(r"alert: (\w+)", RULES))


def test_stage_down_covers_every_stage_and_the_notifier():
    assert re.findall(r'absent\(.*stage="(\w+)"', RULES) == [*STAGES, "notifier"]
