"""What the shipped nginx configuration must get right, apart from the pages themselves."""

import ssl
from contextlib import ExitStack

import httpx
import pytest

from tests.support.console import PASSWORD, fail, sign_in, submit, with_console
from tests.support.nginx import nginx
from tests.support.servers import PATIENCE, free_port


@pytest.fixture
def proxied(site, serve, tmp_path):
    """Starts the watcher and nginx. Gives a maker of clients, each at an address of its own."""
    with ExitStack() as stack:

        def start(users=None, **http):
            with_console(site, token="api-token", status={"password": "for business"}, **http)
            url = stack.enter_context(nginx(tmp_path, free_port(), serve().base_url.port, users))
            trust = ssl.create_default_context(cafile=tmp_path / "ca.pem")

            def client(address):
                transport = httpx.HTTPTransport(verify=trust, local_address=address)
                return stack.enter_context(
                    httpx.Client(base_url=url, transport=transport, timeout=PATIENCE)
                )

            return client

        yield start


def test_one_persons_wrong_passwords_lock_out_nobody_else(proxied):
    client_at = proxied()
    guesser, colleague = client_at("127.0.0.2"), client_at("127.0.0.3")
    for n in range(5):
        guesser.headers["X-Forwarded-For"] = f"192.0.2.{n}"
        sign_in(guesser, "wrong")
    assert [sign_in(client).status_code for client in (guesser, colleague)] == [429, 303]
    [cookie] = colleague.cookies.jar
    assert (cookie.path, cookie.secure) == ("/loadwatch", True)


def test_metrics_are_not_served_to_the_world(site, proxied):
    client = proxied()("127.0.0.2")
    fail(site)
    paths = (
        "metrics",
        "metrics?a",
        "/metrics",
        "%6detrics",
        "api/%2e%2e/metrics",
        "status/..%2fmetrics",
    )
    for path in paths:
        assert client.get(f"{client.base_url}{path}").status_code == 404
    assert client.get("/healthz").status_code == 200


def test_nobody_can_send_a_name_that_nginx_has_not_checked(proxied):
    client = proxied(user_header="X-Forwarded-User", trusted_proxies="127.0.0.1")("127.0.0.2")
    answer = client.get("/", headers={"X-Forwarded-User": "Eve"}, auth=("Eve", "anything"))
    assert answer.status_code == 401


def test_nginx_signs_people_in_and_leaves_the_api_and_the_status_page_their_own(site, proxied, cli):
    http = {"user_header": "X-Forwarded-User", "trusted_proxies": "127.0.0.1"}
    client = proxied({"ann": "hers"}, **http)("127.0.0.2")
    fail(site)
    assert client.get("/").status_code == 401
    assert client.get("/api/v1/alerts", headers={"Authorization": "Bearer api-token"}).is_success
    assert client.get("/status", auth=("", "for business")).is_success
    assert client.get("/status", auth=("ann", PASSWORD)).status_code == 401
    client.auth, client.headers["X-Forwarded-User"] = ("ann", "hers"), "Eve"
    submit(client, "/alerts/1/ack")
    assert cli("alerts", "--json").json[0]["by"] == "ann"
