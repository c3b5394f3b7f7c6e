"""The dashboards' source. It writes the classic JSON, which Grafana 12 provisions from files."""

import warnings

warnings.filterwarnings("ignore", "Prefer using dashboardv2", DeprecationWarning)
