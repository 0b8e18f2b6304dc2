"""The Compose file and the Kubernetes manifests: valid, and true to the server and the image."""

import json
import re
import subprocess

import kubernetes_validate
import pytest
import yaml
from dockerfile_parse import DockerfileParser

from handcue.server.app import create_app
from handcue.server.run import UVICORN_OPTIONS
from handcue.server.sets import Sets
from handcue.server.settings import Settings
from tests.support.processes import CHECKOUT, ENVIRONMENT, program

DEPLOY = CHECKOUT / "deploy"
MANIFESTS = {path.stem: yaml.safe_load(path.read_text()) for path in DEPLOY.glob("kubernetes/*")}
POD = MANIFESTS["deployment"]["spec"]["template"]
SECRETS = {"HANDCUE_API_KEY": "key-for-this-test", "POSTGRES_PASSWORD": "p@ss/word"}


def compose_config(env):
    command = [program("docker-compose"), "--env-file=/dev/null", "config", "--format=json"]
    env = {"PATH": ENVIRONMENT["PATH"], **env}
    return subprocess.run(command, cwd=DEPLOY, env=env, capture_output=True, text=True)


def test_compose_accepts_the_file_and_publishes_only_nginx():
    result = compose_config(SECRETS)
    assert result.returncode == 0, result.stderr
    services = json.loads(result.stdout)["services"]
    assert [name for name, service in services.items() if "ports" in service] == ["nginx"]
    listening = f"listen {services['nginx']['ports'][0]['target']} ssl;"
    assert listening in (DEPLOY / "nginx.conf").read_text()
    assert services["handcue"]["deploy"]["replicas"] == 2


@pytest.mark.parametrize("missing", SECRETS)
def test_compose_has_no_default_for_a_secret(missing):
    result = compose_config(SECRETS | {missing: ""})
    assert result.returncode != 0 and missing in result.stderr


@pytest.mark.parametrize("name", sorted(MANIFESTS))
def test_a_manifest_fits_the_schema_of_kubernetes(name):
    kubernetes_validate.validate(MANIFESTS[name], "1.34", strict=True)


def test_the_validator_notices_a_misspelt_field():
    with pytest.raises(kubernetes_validate.ValidationError):
        kubernetes_validate.validate(MANIFESTS["service"] | {"spek": {}}, "1.34", strict=True)


def test_the_manifests_select_the_pods_and_match_the_image():
    labels, (container,) = POD["metadata"]["labels"], POD["spec"]["containers"]
    assert MANIFESTS["service"]["spec"]["selector"] == labels
    for name in ("deployment", "disruption-budget"):
        assert MANIFESTS[name]["spec"]["selector"]["matchLabels"] == labels
    image = {s["instruction"]: s["value"] for s in DockerfileParser(str(CHECKOUT)).structure}
    assert image["EXPOSE"] == str(container["ports"][0]["containerPort"])
    assert image["USER"] == "{runAsUser}:{runAsGroup}".format(**POD["spec"]["securityContext"])


def test_the_probes_ask_for_routes_that_exist():
    (container,) = POD["spec"]["containers"]
    probed = {v["httpGet"]["path"] for name, v in container.items() if name.endswith("Probe")}
    app = create_app(Settings(), Sets.load(Settings()))
    assert probed == {"/healthz", "/readyz"} <= set(app.openapi()["paths"])


def test_every_variable_is_one_that_the_server_reads():
    files = [CHECKOUT / "Dockerfile", DEPLOY / "compose.yaml", *DEPLOY.glob("kubernetes/*")]
    names = {name for path in files for name in re.findall(r"HANDCUE_(\w+)", path.read_text())}
    assert {name.lower() for name in names} <= set(Settings.model_fields)


def test_nginx_waits_longer_for_a_quiet_stream_than_the_server_does():
    timeout_s = re.search(r"proxy_read_timeout (\d+)s", (DEPLOY / "nginx.conf").read_text())[1]
    ping_interval_s = UVICORN_OPTIONS.get("ws_ping_interval", 20)
    assert int(timeout_s) > ping_interval_s + UVICORN_OPTIONS["ws_ping_timeout"]
