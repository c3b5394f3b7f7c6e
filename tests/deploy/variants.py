"""The deployment variants, and helpers for their manifests."""

import subprocess
from pathlib import Path

from newsprism.app.runners.topology import NODES

ROOT = Path(__file__).parents[2]
DATABASE_PASSWORD, GRAFANA_PASSWORD = "for-the-services", "for-grafana"
STAGES = [node.name for node in NODES]
SERVICES = [*STAGES, "notifier", "console"]
COMPOSE = {
    "cpu": ("docker-compose.yml",),
    "gpu": ("docker-compose.yml", "docker-compose.gpu.yml"),
}
KUSTOMIZE = [".", *sorted(f"overlays/{p.name}" for p in (ROOT / "deploy/k8s/overlays").iterdir())]


class ToolError(Exception):
    """A tool exited with an error or printed a warning. The message is its output."""


def run_tool(*command, **options):
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, **options)
    if result.returncode or result.stderr:
        raise ToolError(result.stderr + result.stdout)
    return result.stdout


def filter_by_kind(objects, *kinds):
    return {name: manifest for (kind, name), manifest in objects.items() if kind in kinds}


def get_pod_templates(objects):
    """Return the pod template of each workload, by name."""
    workloads = filter_by_kind(objects, "Deployment", "StatefulSet")
    return {name: workload["spec"]["template"] for name, workload in workloads.items()}
