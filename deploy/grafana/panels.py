"""Builders for dashboards and their panels."""

from types import SimpleNamespace

from grafana_foundation_sdk.builders import bargauge, common, dashboard, prometheus, timeseries
from grafana_foundation_sdk.builders import stat as stats
from grafana_foundation_sdk.builders import table as tables
from grafana_foundation_sdk.models import common as common_models
from grafana_foundation_sdk.models import dashboard as model
from grafana_foundation_sdk.models.prometheus import PromQueryFormat

SOURCE = common_models.DataSourceRef(type_val="prometheus", uid="${datasource}")
DATABASE = common_models.DataSourceRef(type_val="grafana-postgresql-datasource", uid="${database}")
LAST = common.ReduceDataOptions().calcs(["lastNotNull"])


def build_dashboard(name, since, sections):
    """Return a dashboard. `sections` maps headings to rows of equally wide panels."""
    link = dashboard.DashboardLink("newsprism").type(model.DashboardLinkType.DASHBOARDS)
    builder = (
        dashboard.Dashboard(f"newsprism: {name}")
        .uid(f"newsprism-{name}")
        .tags(["newsprism"])
        .time(f"now-{since}", "now")
        .refresh("30s")
        .tooltip(model.DashboardCursorSync.CROSSHAIR)
        .link(link.tags(["newsprism"]).placement(None))
        .with_variable(dashboard.DatasourceVariable("datasource").type("prometheus"))
    )
    if any(panel.build().datasource is DATABASE for panel in list_panels(sections)):
        builder.with_variable(dashboard.DatasourceVariable("database").type(DATABASE.type_val))
    for heading, rows in sections.items():
        builder.with_row(dashboard.Row(heading))
        for row in rows:
            for panel in row:
                builder.with_panel(panel.span(24 // len(row)))
    built = builder.build()
    for number, panel in enumerate(built.panels, 1):
        panel.id_val = number
    return built


def list_panels(sections):
    return [panel for rows in sections.values() for row in rows for panel in row]


def build_stat(title, description, query, unit="short", thresholds=None, decimals=None):
    """Return a single-value panel. `thresholds` maps colours to ascending start values."""
    thresholds = thresholds or {"text": None}
    steps = [model.Threshold(start, colour) for colour, start in thresholds.items()]
    panel = _configure_panel(
        stats.Panel(), title, description, [_build_query(query).instant()]
    ).height(4)
    return (
        panel.unit(unit)
        .decimals(decimals)
        .reduce_options(LAST)
        .graph_mode(common_models.BigValueGraphMode.NONE)
        .thresholds(dashboard.ThresholdsConfig().steps(steps))
    )


def build_line_chart(title, description, queries, unit="short"):
    """Return a line chart. `queries` maps legends to queries."""
    return _build_time_series(title, description, queries, "lastNotNull").unit(unit).fill_opacity(8)


def build_bar_chart(title, description, queries):
    """Return a stacked bar chart of counts for each `$__interval`."""
    return (
        _build_time_series(title, description, queries, "sum")
        .unit("short")
        .decimals(0)
        .interval("2m")
        .max_data_points(72)
        .draw_style(common_models.GraphDrawStyle.BARS)
        .bar_alignment(common_models.BarAlignment.BEFORE)
        .fill_opacity(80)
        .stacking(common.StackingConfig().mode(common_models.StackingMode.NORMAL))
    )


def build_ranking(title, description, query, label):
    """Return a bar gauge of the twelve largest values."""
    top = (
        _build_query(f"sort_desc(topk(12, {query}) > 0)")
        .legend_format("{{" + label + "}}")
        .instant()
    )
    return (
        _configure_panel(bargauge.Panel(), title, description, [top])
        .unit("short")
        .decimals(0)
        .min(0)
        .reduce_options(LAST)
        .orientation(common_models.VizOrientation.HORIZONTAL)
        .display_mode(common_models.BarGaugeDisplayMode.BASIC)
        .color_scheme(dashboard.FieldColor().mode(model.FieldColorModeId.FIXED).fixed_color("blue"))
    )


def build_table(title, description, query, columns, empty_text):
    """Return a table sorted by value. `columns` maps labels, or "Value", to headings."""
    rows = _build_query(f"sort_desc({query})").format(PromQueryFormat.TABLE).instant()
    order = {name: index for index, name in enumerate(columns)}
    steps = {
        "filterFieldsByName": {"include": {"names": list(columns)}},
        "organize": {"indexByName": order, "renameByName": columns},
    }
    panel = _configure_panel(tables.Panel(), title, description, [rows]).no_value(empty_text)
    for name, options in steps.items():
        panel.with_transformation(model.DataTransformerConfig(name, options=options))
    if "Value" in columns:
        panel.override_by_name(columns["Value"], [model.DynamicConfigValue("custom.width", 90)])
    return panel


def build_sql_table(title, description, sql, empty_text):
    """Return a table of the PostgreSQL query `sql`, whose column names are the headings."""
    query = {"refId": "A", "datasource": DATABASE, "format": "table", "editorMode": "code"}
    query |= {"rawQuery": True, "rawSql": sql.strip()}
    target = SimpleNamespace(build=lambda: query)  # The SDK has no builder for SQL queries.
    panel = tables.Panel().title(title).description(description).datasource(DATABASE).height(9)
    return panel.targets([target]).no_value(empty_text)


def _build_time_series(title, description, queries, summary):
    targets = [
        _build_query(query).legend_format(legend).range() for legend, query in queries.items()
    ]
    legend = common.VizLegendOptions().show_legend(True).calcs([summary])
    tooltip = common.VizTooltipOptions().mode(common_models.TooltipDisplayMode.MULTI)
    return (
        _configure_panel(timeseries.Panel(), title, description, targets)
        .min(0)
        .show_points(common_models.VisibilityMode.NEVER)
        .legend(legend.display_mode(common_models.LegendDisplayMode.LIST))
        .tooltip(tooltip.sort(common_models.SortOrder.DESCENDING))
    )


def _configure_panel(panel, title, description, targets):
    named = [target.ref_id(letter) for letter, target in zip("ABCDEF", targets, strict=False)]
    return panel.title(title).description(description).datasource(SOURCE).height(9).targets(named)


def _build_query(expression):
    return prometheus.Dataquery().datasource(SOURCE).expr(expression)
