"""Write the dashboards that Grafana loads: `python -m deploy.grafana`."""

import json
from pathlib import Path

from grafana_foundation_sdk.cog.encoder import JSONEncoder

from deploy.grafana.analyst import ANALYST
from deploy.grafana.operator import OPERATOR


def render_dashboards():
    """Return the JSON text of each dashboard, by path."""
    directory = Path(__file__).with_name("dashboards")
    return {
        directory / f"{name}.json": json.dumps(dashboard, cls=JSONEncoder, indent=2) + "\n"
        for name, dashboard in {"operator": OPERATOR, "analyst": ANALYST}.items()
    }


if __name__ == "__main__":
    for path, text in render_dashboards().items():
        path.write_text(text, encoding="utf-8")
