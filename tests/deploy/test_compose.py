import re
from importlib.metadata import version
from pathlib import Path

import pytest

from scripts.env_file import SECRETS, add_secrets
from tests.deploy.variants import (
    COMPOSE,
    ROOT,
    SERVICES,
    STAGES,
    ToolError,
    filter_by_kind,
    get_pod_templates,
)


@pytest.fixture(params=COMPOSE)
def services(compose, request):
    return compose(COMPOSE[request.param])


@pytest.mark.parametrize("secret", SECRETS)
def test_no_secret_has_a_default(compose, secret):
    with pytest.raises(ToolError, match=f"{secret}.*make secrets"):
        compose(env=f"{secret}=\n")


def test_ports_are_published_on_loopback_only(services):
    addresses = {
        port["host_ip"] for service in services.values() for port in service.get("ports", [])
    }
    assert addresses == {"127.0.0.1"}


def test_long_running_services_have_healthcheck_restart_and_no_capabilities(services):
    for name, service in services.items():
        assert service["cap_drop"] == ["ALL"]
        if not name.startswith("prepare"):
            assert service["healthcheck"]["test"] and service["restart"] == "unless-stopped"


def test_images_are_built_locally_or_pinned_as_on_kubernetes(services, manifests):
    targets = re.findall(r"(?m)^FROM \S+ AS (\S+)", (ROOT / "Dockerfile").read_text())
    built = {
        service["image"]
        for service in services.values()
        if service.get("build", {}).get("target") in targets
    }
    pulled = {service["image"] for service in services.values()} - built
    on_kubernetes = {
        pod["spec"]["containers"][0]["image"] for pod in get_pod_templates(manifests(".")).values()
    }
    assert len(pulled) == 5 and pulled < on_kubernetes
    assert all(re.search(r"postgres:\d+\.\d+|:v?\d+\.\d+\.\d+", image) for image in pulled)


def test_qdrant_client_is_within_one_minor_version_of_server(compose):
    server = int(re.search(r":v1\.(\d+)", compose()["qdrant"]["image"])[1])
    assert abs(int(version("qdrant-client").split(".")[1]) - server) <= 1


def test_single_broker_has_replication_factor_one(compose, manifests):
    maps = filter_by_kind(manifests("."), "ConfigMap")
    (on_kubernetes,) = [
        manifest["data"] for name, manifest in maps.items() if name.startswith("kafka")
    ]
    for variables in (compose()["kafka"]["environment"], on_kubernetes):
        assert variables["KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR"] == "1"
        assert variables["KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR"] == "1"
        assert variables["KAFKA_TRANSACTION_STATE_LOG_MIN_ISR"] == "1"


def test_database_clients_have_their_role_passwords(compose):
    variables = {name: service.get("environment") for name, service in compose().items()}
    server = variables["postgres"]
    for name in ("clusterer", "tracker", "notifier", "console"):
        assert variables[name]["PGPASSWORD"] == server["POSTGRES_PASSWORD"]
    assert variables["grafana"]["GRAFANA_DATABASE_PASSWORD"] == server["GRAFANA_DATABASE_PASSWORD"]
    assert server["POSTGRES_PASSWORD"] not in variables["grafana"].values()


def test_grafana_has_variables_referenced_by_data_sources(compose, manifests):
    referenced = set(re.findall(r"\$(\w+)", (ROOT / "deploy/grafana/datasource.yml").read_text()))
    (container,) = get_pod_templates(manifests("."))["grafana"]["spec"]["containers"]
    assert referenced and referenced < set(compose()["grafana"]["environment"])
    assert referenced < {variable["name"] for variable in container["env"]}


def test_memory_limits_match_kubernetes(compose, manifests):
    for name in SERVICES:
        (container,) = get_pod_templates(manifests("."))[name]["spec"]["containers"]
        limit = container["resources"]["limits"]["memory"]
        assert (
            int(compose()[name]["mem_limit"]) == int(limit[:-2]) << {"Mi": 20, "Gi": 30}[limit[-2:]]
        )


def test_mounted_files_exist(services):
    mounts = [volume for service in services.values() for volume in service["volumes"]]
    sources = [Path(mount["source"]) for mount in mounts if mount["type"] == "bind"]
    assert sources and all(source.exists() for source in sources)


def test_every_stage_has_the_prometheus_alias(services):
    def get_aliases(name):
        return (services[name]["networks"]["default"] or {}).get("aliases")

    assert {name for name in services if get_aliases(name) == ["stages"]} == set(STAGES)


def test_env_file_settings_reach_services(compose):
    services = compose(env="NEWSPRISM_MODEL=general\n")
    for name in [*SERVICES, "prepare"]:
        assert services[name]["environment"]["NEWSPRISM_MODEL"] == "general"
        assert not services[name]["environment"]["GRAFANA_PASSWORD"]
        assert not services[name]["environment"]["GRAFANA_DATABASE_PASSWORD"]


def test_secrets_are_random_private_and_generated_once(tmp_path):
    path = tmp_path / ".env"
    add_secrets(path)
    first = path.read_text()
    assert len({line.partition("=")[2] for line in first.splitlines()}) == len(SECRETS)
    assert path.stat().st_mode & 0o077 == 0
    assert add_secrets(path) == [] and path.read_text() == first


def test_secrets_are_appended_to_existing_env_file(tmp_path):
    path = tmp_path / ".env"
    path.write_bytes(b"\xef\xbb\xbfNEWSPRISM_TOKEN=mine\r\n# GRAFANA_PASSWORD=old\r\nKAFKA_PORT=1")
    assert add_secrets(path) == [name for name in SECRETS if name != "NEWSPRISM_TOKEN"]
    assert "KAFKA_PORT=1" in path.read_text().splitlines()
    assert path.stat().st_mode & 0o077 == 0
