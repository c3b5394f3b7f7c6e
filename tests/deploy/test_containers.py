"""Every container's command and environment, parsed by the real command line."""

import os
import re
from dataclasses import fields
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import pytest

from newsprism.app.cli import main
from newsprism.console.security_middleware import check_exposure
from newsprism.settings import Settings
from newsprism.settings.base import get_variable_name
from tests.deploy.variants import COMPOSE, KUSTOMIZE, ROOT, SERVICES, STAGES, get_pod_templates

DOCKERFILE = (ROOT / "Dockerfile").read_text()
IMAGE = dict(re.findall(r"(NEWSPRISM_\w+)=(\S+)", DOCKERFILE))
DECLARED = {get_variable_name(field): field.name for field in fields(Settings)}
SECRETS = {
    "NEWSPRISM_TOKEN": "0123456789abcdef",
    "NEWSPRISM_QDRANT_API_KEY": "key",
    "NEWSPRISM_KAFKA_USERNAME": "desk",
    "NEWSPRISM_KAFKA_PASSWORD": "password",
    "NEWSPRISM_WEBHOOK_URL": "https://chat.example/hook",
    "NEWSPRISM_DESTINATION": "desk=mailtos://desk:password@mail.example",
    "DATABASE_PASSWORD": "password",
}
DESTINATIONS = "".join(
    f"{name}={SECRETS[name]}\n" for name in ("NEWSPRISM_WEBHOOK_URL", "NEWSPRISM_DESTINATION")
)


def parse_container(arguments, environment, **attributes):
    attributes["database_password"] = environment.get("PGPASSWORD")
    environment = IMAGE | {k: v for k, v in environment.items() if k.startswith("NEWSPRISM_")}
    assert environment.keys() <= DECLARED.keys()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "environ", environment)
        name, *rest = arguments
        parameters = main.commands[name].make_context(name, rest).params
    settings = Settings(**{key: parameters[key] for key in parameters.keys() & DECLARED.values()})
    return SimpleNamespace(
        command=name, stages=parameters.get("stages"), settings=settings, **attributes
    )


def parse_compose(services):
    for service in services.values():
        if service["image"].startswith("newsprism"):
            probe = re.search(r"127\.0\.0\.1:(\d+)", str(service.get("healthcheck")))
            yield parse_container(
                service["command"],
                service["environment"],
                image=service["image"],
                port=probe and int(probe[1]),
                volumes=[volume["target"] for volume in service["volumes"]],
                gpu="nvidia" in str(service.get("deploy")),
            )


def parse_kubernetes(objects):
    for pod in get_pod_templates(objects).values():
        for container in pod["spec"].get("initContainers", []) + pod["spec"]["containers"]:
            if container["image"].startswith("newsprism"):
                assert container["image"].endswith(f":{version('newsprism')}")
                yield parse_container(
                    container["args"],
                    dict(iter_variables(container, objects)),
                    image=container["image"],
                    port=container.get("ports", [{}])[0].get("containerPort"),
                    volumes=[mount["mountPath"] for mount in container["volumeMounts"]],
                    gpu="nvidia.com/gpu" in container["resources"]["limits"],
                )


def iter_variables(container, objects):
    for source in container["envFrom"]:
        yield from objects["ConfigMap", source["configMapRef"]["name"]]["data"].items()
    for variable in container.get("env", []):
        secret = variable.get("valueFrom", {}).get("secretKeyRef")
        yield variable["name"], SECRETS[secret["key"]] if secret else variable["value"]


@pytest.fixture(params=[*COMPOSE, *KUSTOMIZE])
def variant(request):
    return request.param


@pytest.fixture
def containers(variant, compose, manifests):
    parsed = (
        parse_compose(compose(COMPOSE[variant], DESTINATIONS))
        if variant in COMPOSE
        else parse_kubernetes(manifests(variant))
    )
    return list(parsed)


@pytest.fixture
def services(containers):
    return {c.stages[0] if c.stages else c.command: c for c in containers if c.command != "prepare"}


def test_services_listen_on_their_probe_ports(services):
    assert services.keys() == set(SERVICES)
    for stage in map(services.get, [*STAGES, "notifier"]):
        assert (stage.settings.metrics_host, stage.settings.metrics_port) == ("0.0.0.0", stage.port)
    console = services["console"]
    assert (console.settings.host, console.settings.port) == ("0.0.0.0", console.port)
    check_exposure(console.settings)


def test_services_share_broker_state_and_model(services):
    settings = {name: service.settings for name, service in services.items()}
    (broker,) = {(settings[name].kafka, settings[name].kafka_password) for name in STAGES}
    (state,) = {(value.database_url, value.qdrant_url, value.state) for value in settings.values()}
    assert (
        len({settings[name].model for name in [*STAGES, "console"]}) == 1 and settings["gate"].model
    )
    assert broker[0] != Settings().kafka and all(state)
    for name in ("clusterer", "tracker", "notifier", "console"):
        assert settings[name].qdrant_api_key and services[name].database_password


def test_only_the_notifier_has_destinations(services):
    senders = {name for name, service in services.items() if service.settings.destination_urls()}
    assert senders == {"notifier"}
    assert list(services["notifier"].settings.destination_urls()) == ["webhook", "desk"]


def test_writable_paths_are_on_volumes(containers):
    for container in containers:
        written = [container.settings.cache]
        if container.command != "prepare":
            written.append(container.settings.state)
        assert all(set(path.parents) & set(map(Path, container.volumes)) for path in written)


def test_prepare_builds_the_encoder_of_each_service(containers, services):
    def get_requirements(container):
        settings = container.settings
        return container.image, settings.cache, settings.encoder, settings.model, settings.device

    prepared = {
        get_requirements(container) for container in containers if container.command == "prepare"
    }
    assert set(map(get_requirements, services.values())) == prepared


def test_gpu_resource_image_and_device_are_consistent(variant, containers, services):
    assert services["embedder"].gpu == variant.endswith("gpu")
    for container in containers:
        assert container.gpu == ("gpu" in container.image) == (container.settings.device == "cuda")


def test_copied_files_are_in_the_build_context():
    copied = re.findall(r"(?m)^COPY (?!--from)(.+) \S+$", DOCKERFILE)
    included = re.findall(r"(?m)^!(.+)", (ROOT / ".dockerignore").read_text())
    assert set(" ".join(copied).split()) == set(included)
    assert all((ROOT / name).exists() for name in included)
