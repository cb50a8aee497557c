"""`gpuwhy serve` as an HTTP server, on loopback."""

import pytest

from tests.support.serve import get


def test_it_listens_on_loopback_unless_told_otherwise(machine):
    assert b"127.0.0.1:9400" in machine.call("serve", "--help").stdout
    taken = machine.serve().address
    done = machine.call("serve", "--listen", taken)
    assert (done.returncode, b"Address already in use" in done.stderr) == (1, True)
    assert machine.call("serve", "--listen", "127.0.0.1:99999").returncode == 2


@pytest.mark.parametrize("saved", [b"s3cret", b"\xef\xbb\xbfs3cret\r\n"])
def test_a_token_guards_all_but_healthz(machine, saved):
    (machine.folder / "token").write_bytes(saved)
    address = machine.serve("--token-file", "token").address
    for path in ("/metrics", "/api/v1/status"):
        assert get(address, path)[0] == 401
        for wrong in ("Bearer s3cre", "Bearer s3crets3cret", "Basic s3cret", "Bearer "):
            assert get(address, path, Authorization=wrong)[0] == 401
        assert get(address, path, Authorization="Bearer s3cret")[0] == 200
    assert get(address, "/healthz")[0] == 200


def test_an_empty_token_file_does_not_open_the_server(machine):
    (machine.folder / "token").write_text("\n")
    done = machine.call("serve", "--listen", "127.0.0.1:0", "--token-file", "token")
    assert (done.returncode, b"must hold a token" in done.stderr) == (1, True)


def test_bad_requests_are_refused(machine):
    serve = machine.serve()
    for request, status in (
        (b"GET /nothing HTTP/1.1\r\n\r\n", 404),
        (b"DELETE /metrics HTTP/1.1\r\n\r\n", 405),
        (b"GET /metrics HTTP/1.1\r\nX: " + b"a" * 100_000, 431),
        (b"GET /" + b"a" * 100_000, 431),
        (b"POST /metrics HTTP/1.1\r\nContent-Length: 999999999\r\n\r\n", 413),
        (b"\x16\x03\x01\x02\x00\x01", 400),
        (b"hello there\r\n\r\n", 400),
        (b"GET /metrics?x=1 HTTP/1.0\r\n\r\n", 200),
    ):
        with serve.connect() as client:
            client.sendall(request)
            assert client.recv(12) == b"HTTP/1.1 %d" % status, request[:40]
    with serve.connect() as client:
        client.sendall(b"HEAD /metrics HTTP/1.1\r\n\r\n")
        assert client.makefile("rb").read().endswith(b"\r\n\r\n")


def test_idle_and_slow_clients_are_dropped_and_block_no_scrape(machine):
    serve = machine.serve()
    idle = [serve.connect() for _ in range(600)]
    idle[-1].sendall(b"GET /metr")
    assert "gpuwhy_host_info" in serve.text()
    for client in idle:
        with client:
            assert client.recv(1) == b""
