"""Self-contained HTML reports, which run no scripts, fetch nothing and escape every value.

A report is a template that extends `page.html` and draws with the macros of `plots.html`.
"""

from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from newsprism.text.cleaning import replace_surrogates


def render_report(template: Path, **values: Any) -> str:
    """Render a Jinja template. Its `figure` filter shows three decimals, or a dash for None."""
    environment = Environment(
        loader=FileSystemLoader([template.parent, Path(__file__).parent]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["figure"] = lambda value: "–" if value is None else f"{value:.3f}"
    return replace_surrogates(environment.get_template(template.name).render(values))
