"""Validation of the manifests by a real API server. It has no nodes, so no pod ever starts."""

import copy
import json
import secrets
import subprocess

import pytest
import yaml
from cloudcoil.models.keda import v1alpha1 as keda

from newsprism.app.runners.topology import CHANNELS, NODES
from newsprism.settings import Settings
from scripts.kafka import find_free_port
from tests.deploy.variants import (
    KUSTOMIZE,
    SERVICES,
    STAGES,
    ToolError,
    filter_by_kind,
    get_pod_templates,
    run_tool,
)
from tests.harness.plain_client import wait_until


@pytest.fixture(scope="module")
def kubectl(start_server, find_tool, tmp_path_factory):
    directory = tmp_path_factory.mktemp("cluster")
    etcd, peer = (f"http://127.0.0.1:{find_free_port()}" for _ in range(2))
    port, token, key = find_free_port(), secrets.token_hex(), directory / "accounts.key"
    subprocess.run([find_tool("openssl"), "genrsa", "-out", key], check=True, capture_output=True)
    (directory / "tokens.csv").write_text(f"{token},tests,1,system:masters\n")
    (directory / "kubeconfig").touch()
    etcd_flags = {
        "data-dir": directory / "etcd",
        "listen-client-urls": etcd,
        "advertise-client-urls": etcd,
        "listen-peer-urls": peer,
    }
    server_flags = {
        "etcd-servers": etcd,
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "secure-port": port,
        "cert-dir": directory,
        "endpoint-reconciler-type": "none",
        "service-cluster-ip-range": "10.0.0.0/24",
        "token-auth-file": directory / "tokens.csv",
        "service-account-issuer": "tests",
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
    }
    servers = [start_server("etcd", **etcd_flags), start_server("kube-apiserver", **server_flags)]
    client = [
        find_tool("kubectl"),
        f"--kubeconfig={directory}/kubeconfig",
        f"--cache-dir={directory}/cache",
        f"--server=https://127.0.0.1:{port}",
        f"--certificate-authority={directory}/apiserver.crt",
        f"--token={token}",
    ]

    def is_ready():
        result = subprocess.run([*client, "get", "--raw=/readyz"], capture_output=True)
        return all(assert_running() for assert_running in servers) and result.returncode == 0

    wait_until(is_ready, poll_interval=0.5)
    return lambda *arguments, **options: run_tool(*client, *arguments, **options)


@pytest.fixture(scope="module")
def validate(kubectl, manifests):
    """Return the names of the accepted objects. A warning, such as PodSecurity, is an error."""
    kubectl("create", "-f-", input=json.dumps(manifests(".")["Namespace", "newsprism"]))
    apply_arguments = [
        "apply",
        "--server-side",
        "--dry-run=server",
        "--validate=strict",
        "-oname",
        "-f-",
    ]
    return lambda objects: kubectl(*apply_arguments, input=yaml.safe_dump_all(objects)).split()


@pytest.fixture(params=KUSTOMIZE)
def objects(manifests, request):
    return manifests(request.param)


def test_objects_pass_api_server_or_keda_validation(validate, objects):
    native = [
        manifest for manifest in objects.values() if manifest["apiVersion"] != "keda.sh/v1alpha1"
    ]
    assert len(validate(native)) == len(native)
    for other in (manifest for manifest in objects.values() if manifest not in native):
        getattr(keda, other["kind"]).model_validate(other, extra="forbid")


@pytest.mark.parametrize(
    ("change", "message"), [({"hostPID": True}, "PodSecurity"), ({"volume": []}, "volume")]
)
def test_api_server_rejects_invalid_manifest(validate, manifests, change, message):
    gate = copy.deepcopy(manifests(".")["Deployment", "gate"])
    gate["spec"]["template"]["spec"] |= change
    with pytest.raises(ToolError, match=message):
        validate([gate])


def test_containers_have_probes_limits_and_read_only_root(objects):
    for pod in get_pod_templates(objects).values():
        (container,) = pod["spec"]["containers"]
        ports = {port["name"] for port in container["ports"]}
        for probe in (container["livenessProbe"], container["readinessProbe"]):
            assert "exec" in probe or (probe.get("httpGet") or probe["tcpSocket"])["port"] in ports
        for member in [container, *pod["spec"].get("initContainers", [])]:
            assert (
                member["resources"]["requests"]["memory"]
                and member["resources"]["limits"]["memory"]
            )
            assert member["securityContext"]["readOnlyRootFilesystem"]


def test_objects_are_namespaced_and_include_no_secret(objects):
    namespaces = {
        manifest["metadata"].get("namespace")
        for manifest in objects.values()
        if manifest["kind"] != "Namespace"
    }
    assert namespaces == {"newsprism"}
    assert not filter_by_kind(objects, "Secret")


def test_volumes_reference_existing_objects(objects):
    volumes = [
        volume for pod in get_pod_templates(objects).values() for volume in pod["spec"]["volumes"]
    ]
    maps = {volume["configMap"]["name"] for volume in volumes if "configMap" in volume}
    claims = {
        v["persistentVolumeClaim"]["claimName"] for v in volumes if "persistentVolumeClaim" in v
    }
    assert maps < set(filter_by_kind(objects, "ConfigMap"))
    assert claims == set(filter_by_kind(objects, "PersistentVolumeClaim"))


def select_pods(selector, objects):
    required = {key: [value] for key, value in selector.get("matchLabels", {}).items()}
    required |= {term["key"]: term["values"] for term in selector.get("matchExpressions", [])}
    return {
        name
        for name, pod in get_pod_templates(objects).items()
        if all(pod["metadata"]["labels"].get(key) in values for key, values in required.items())
    }


def test_services_and_disruption_budgets_select_their_pods(objects):
    for name, service in filter_by_kind(objects, "Service").items():
        names = select_pods({"matchLabels": service["spec"]["selector"]}, objects)
        assert names == (set(STAGES) if name == "stages" else {name})
    for name in SERVICES:
        assert select_pods(objects["PodDisruptionBudget", name]["spec"]["selector"], objects) == {
            name
        }


def test_network_policies_allow_only_required_ingress(manifests):
    objects, callers = manifests("."), {}
    for policy in filter_by_kind(objects, "NetworkPolicy").values():
        peers = [peer for rule in policy["spec"].get("ingress", []) for peer in rule["from"]]
        allowed = [select_pods(p["podSelector"], objects) for p in peers if "podSelector" in p]
        for name in select_pods(policy["spec"]["podSelector"], objects):
            callers.setdefault(name, set()).update(*allowed)
    assert callers == {name: {"prometheus"} for name in SERVICES} | {
        "kafka": {*STAGES, "console"},
        "qdrant": {"clusterer", "tracker", "notifier", "console"},
        "postgres": {"clusterer", "tracker", "notifier", "console", "grafana"},
        "prometheus": {"grafana"},
        "grafana": set(),
    }


def test_only_the_single_notifier_may_send_mail(manifests):
    objects, ports = manifests("."), {"notifier": set(), "console": set()}
    for policy in filter_by_kind(objects, "NetworkPolicy").values():
        rules = policy["spec"].get("egress", [])
        allowed = {port["port"] for rule in rules for port in rule.get("ports", [])}
        for name in select_pods(policy["spec"]["podSelector"], objects) & ports.keys():
            ports[name] |= allowed
    assert ports == {"notifier": {25, 53, 80, 443, 465, 587}, "console": {53, 80, 443}}
    assert objects["Deployment", "notifier"]["spec"]["replicas"] == 1


@pytest.mark.parametrize("overlay", ["overlays/keda", "overlays/external"])
def test_keda_scales_each_stage_except_tracker_on_its_lag(manifests, overlay):
    objects = manifests(overlay)
    scalers = filter_by_kind(objects, "ScaledObject")
    scalable = [node for node in NODES if not node.single_writer]
    assert set(scalers) == {node.name for node in scalable}
    for node in scalable:
        scaler = scalers[node.name]["spec"]
        (trigger,) = scaler["triggers"]
        assert trigger["metadata"]["topic"] == CHANNELS[node.takes[0]]
        assert trigger["metadata"]["consumerGroup"] == f"newsprism-{node.name}"
        assert all(isinstance(value, str) for value in trigger["metadata"].values())
        assert scaler["scaleTargetRef"]["name"] == node.name
        assert scaler["maxReplicaCount"] == Settings().partitions
        assert "replicas" not in objects["Deployment", node.name]["spec"]  # apply would reset them
