"""Fixtures: Compose's resolved model, kustomize's manifests, and local servers."""

import functools
import json
import os
import shutil
import subprocess
from contextlib import ExitStack
from pathlib import Path

import psycopg
import pytest
import yaml

from newsprism.settings import CommonSettings
from scripts.env_file import add_secrets
from tests.deploy.variants import DATABASE_PASSWORD, GRAFANA_PASSWORD, ROOT, run_tool
from tests.postgres import find_binaries, run_postgres

TOOLS_DIRECTORY = CommonSettings().cache / "deploy-tools" / "bin"
INIT_SQL = ROOT / "deploy/postgres/init.sql"


@pytest.fixture(scope="session")
def find_tool(missing_tool):
    def find(name):
        path = shutil.which(name, path=TOOLS_DIRECTORY) or shutil.which(name)
        return path or missing_tool(f"{name} is required: run scripts/install_deploy_tools.sh")

    return find


@pytest.fixture(scope="module")
def start_server(find_tool, tmp_path_factory):
    """Start a module-scoped server, and return a function that asserts that it is running."""
    with ExitStack() as servers:

        def start_server(name, **flags):
            log = tmp_path_factory.mktemp(name) / "log"
            command = [find_tool(name), *(f"--{flag}={value}" for flag, value in flags.items())]
            with log.open("w") as file:
                process = servers.enter_context(subprocess.Popen(command, stdout=file, stderr=file))
            servers.callback(process.kill)

            def assert_running():
                assert process.poll() is None, log.read_text()
                return True

            return assert_running

        yield start_server


@pytest.fixture(scope="session")
def compose(find_tool, tmp_path_factory):
    """The services of `docker compose config`, in a fresh copy with this text in .env."""

    def resolve(files=("docker-compose.yml",), env=""):
        directory = tmp_path_factory.mktemp("compose")
        for name in files:
            shutil.copy(ROOT / name, directory)
        (directory / "deploy").symlink_to(ROOT / "deploy")
        (directory / ".env").write_text(env)
        add_secrets(directory / ".env")
        command = [find_tool("docker-compose"), *(f"--file={name}" for name in files)]
        environment = {
            "PATH": os.defpath,
            "HOME": directory,
            "DOCKER_HOST": f"unix://{directory}/no-engine",
        }
        resolved = run_tool(*command, "config", "--format=json", cwd=directory, env=environment)
        return json.loads(resolved)["services"]

    return functools.cache(resolve)


@pytest.fixture(scope="session")
def manifests(find_tool):
    """The objects of a kustomization under deploy/k8s, by kind and name."""

    def render(directory):
        text = run_tool(find_tool("kubectl"), "kustomize", ROOT / "deploy/k8s" / directory)
        return {
            (manifest["kind"], manifest["metadata"]["name"]): manifest
            for manifest in yaml.safe_load_all(text)
        }

    return functools.cache(render)


@pytest.fixture(scope="session")
def database_url(missing_tool):
    """The services' URL of a PostgreSQL that asks for passwords, set up by the real init.sql."""
    if not (find_binaries() and shutil.which("psql")):
        missing_tool("PostgreSQL and psql are required")
    with run_postgres() as server:
        url = server.get_url("postgres")
        with psycopg.connect(url, autocommit=True) as connection:
            connection.execute("CREATE ROLE postgres LOGIN SUPERUSER")
        with psycopg.connect(url, user="postgres", autocommit=True) as connection:
            connection.execute(
                "ALTER ROLE newsprism RENAME TO bootstrap"
            )  # init.sql makes its own.
            script = [shutil.which("psql"), "-qX", "--set=ON_ERROR_STOP=1", "-f", INIT_SQL]
            passwords = {
                "POSTGRES_PASSWORD": DATABASE_PASSWORD,
                "GRAFANA_DATABASE_PASSWORD": GRAFANA_PASSWORD,
            }
            connection.execute(f"ALTER ROLE postgres PASSWORD '{DATABASE_PASSWORD}'")
            run_tool(*script, url.replace("newsprism@", "postgres@"), env=passwords)
            (hba_path,) = connection.execute("SHOW hba_file").fetchone()
            Path(hba_path).write_text("host all all 127.0.0.1/32 scram-sha-256\n")
        server.stop()
        server.start()
        yield server.get_url("newsprism").replace("@", f":{DATABASE_PASSWORD}@")


@pytest.fixture(scope="session")
def grafana(database_url):
    """A connection with Grafana's role."""
    login = {"user": "grafana", "password": GRAFANA_PASSWORD}
    with psycopg.connect(database_url, autocommit=True, **login) as connection:
        yield connection
