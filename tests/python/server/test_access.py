"""Keys, origins and TLS."""

import itertools
import socket
import subprocess

import pytest

from tests.python.server.calls import MIB, SMALL, Rows, ask_small, check_small
from tests.python.serving import PROGRAM, Server, environment

APP = "https://app.example"


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    keys = tmp_path_factory.mktemp("keys") / "keys"
    keys.write_bytes(b"\xef\xbb\xbffirst-key \r\n\r\nsecond\n")
    with Server("--api-key-file", keys, "--allow-origin", f"{APP}:443/") as server:
        yield server


@pytest.mark.parametrize("value", ["Bearer first-key", "Bearer second", "bearer  second "])
def test_any_line_of_the_key_file_admits(guarded, value):
    check_small(guarded.post("/ops/gather", SMALL, {"Authorization": value}))


@pytest.mark.parametrize(
    "value", [None, "", "Bearer ", "Bearer first", "Bearer second2", "Bearer secone", "second"]
)
def test_anything_else_is_401(guarded, value):
    reply = guarded.post("/ops/gather", SMALL, {} if value is None else {"Authorization": value})
    assert (reply.status, reply.code) == (401, "unauthorized")
    assert reply.headers["WWW-Authenticate"] == "Bearer" and b"second" not in reply.body


def test_only_health_routes_and_the_page_need_no_key(guarded):
    for path in ("/healthz", "/readyz", "/v2/health/live", "/v2/health/ready", "/"):
        assert guarded.get(path).status == 200
    for path in ("/metrics", "/ops", "/models", "/v2", "/openapi.json", "/nowhere"):
        assert guarded.get(path).status == 401
    assert guarded.post("/ops/gather", bytes(20 * MIB)).status == 401


def test_a_preflight_from_an_allowed_origin(guarded):
    asked = {
        "Origin": APP,
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization,content-type",
    }
    reply = guarded.request("OPTIONS", "/ops/gather", headers=asked)
    assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (204, APP)
    assert "POST" in reply.headers["Access-Control-Allow-Methods"]
    assert reply.headers["Access-Control-Allow-Headers"] == "authorization,content-type"


def test_an_allowed_origin_can_read_refusals(guarded):
    reply = guarded.post("/ops/gather", SMALL, {"Origin": APP})
    assert (reply.status, reply.headers["Access-Control-Allow-Origin"]) == (401, APP)
    assert reply.headers["Vary"] == "Origin"


@pytest.mark.parametrize(
    "origin", ["http://app.example", f"{APP}.other.example", f"{APP}:8443", "null", ""]
)
def test_other_origins_are_403(guarded, server, origin):
    for asked, method in itertools.product((guarded, server), ("POST", "OPTIONS")):
        reply = asked.request(method, "/ops/gather", SMALL, {"Origin": origin})
        assert (reply.status, reply.code) == (403, "forbidden_origin")
        assert "Access-Control-Allow-Origin" not in reply.headers


def test_a_star_admits_every_origin(start_server):
    check_small(start_server("--allow-origin", "*").post("/ops/gather", SMALL, {"Origin": APP}))


@pytest.mark.parametrize("host", ["localhost:8080", "127.0.0.1", "[::1]:80", "app.localhost:1"])
def test_the_servers_own_page_may_call_it(server, host):
    check_small(server.post("/ops/gather", SMALL, {"Host": host, "Origin": f"http://{host}"}))


def test_a_public_name_that_leads_to_loopback_is_no_same_origin(start_server):
    server = start_server("--allow-origin", APP)
    rebound = {"Host": "127.0.0.1.other.example:8080"}
    same_origin = rebound | {"Origin": f"http://{rebound['Host']}"}
    assert server.post("/ops/gather", SMALL, same_origin).status == 403
    assert server.get("/metrics", rebound | {"User-Agent": "Mozilla/5.0"}).status == 403
    # What comes through a proxy on the same machine passes.
    check_small(server.post("/ops/gather", SMALL, rebound))
    assert server.get("/ops", {"Host": "app.example", "User-Agent": "Mozilla/5.0"}).status == 200


def test_tls(start_server, tmp_path):
    cert, key = tmp_path / "cert.pem", tmp_path / "key.pem"
    make = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    extra = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", cert, "-keyout", key]
    subprocess.run([*make.split(), *extra], check=True, capture_output=True)
    flags = ["--tls-cert", cert, "--tls-key", key, "--max-body", "8M"]
    server = start_server(*flags)
    assert server.url.startswith("https://")
    server.tls.load_verify_locations(cert)

    with server.socket() as connection:
        ask_small(connection)
        ask_small(connection)
    call = Rows(5 * MIB)
    call.check(call.post(server))
    assert server.post("/ops/gather", bytes(30 * MIB)).status == 413
    assert server.post("/ops/gather", itertools.repeat(bytes(MIB), 30)).status == 413

    with socket.create_connection((server.host, server.port)) as plain:
        plain.sendall(b"GET /healthz HTTP/1.1\r\n\r\n")
        assert not plain.recv(100).startswith(b"HTTP")
    check = [PROGRAM, "--health-check", "--port", str(server.port), *flags]
    subprocess.run(check, env=environment(), check=True)
