"""Retries, resumption, locking and certificates, against scripted servers on loopback."""

import contextlib
import hashlib
import http.server
import os
import ssl
import subprocess
import threading
import time
from types import SimpleNamespace

import numpy as np
import pytest
from helpers import PROGRAM, error_of

BODY, NEW_BODY = (np.random.default_rng(seed).bytes(100_000) for seed in (0, 1))
# `import` says this of random bytes, once it has downloaded them.
DOWNLOADED = "cannot be read as a checkpoint"


class ScriptedHandler(http.server.BaseHTTPRequestHandler):
    """Answers the n-th request as `script[n]` says, and later ones normally."""

    def do_GET(self):
        state = self.server.state
        step = {"body": state.body, "etag": state.etag} | (state.script or [{}]).pop(0)
        state.requests.append(SimpleNamespace(headers=self.headers, time=time.monotonic()))
        if step.get("disconnect"):
            return
        body, status, headers = step["body"], step.get("status", 200), step.get("headers", {})
        if step["etag"]:
            headers["ETag"] = step["etag"]
        is_current = self.headers["If-Range"] in (None, step["etag"]) or step.get("ignore_if_range")
        if self.headers["Range"] and status == 200 and is_current and not step.get("ignore_range"):
            start = step.get("start", int(self.headers["Range"][len("bytes=") : -1]))
            headers["Content-Range"] = f"bytes {start}-{len(body) - 1}/{len(body)}"
            status, body = 206, body[start:]
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            cut = step.get("cut", len(body))
            self.wfile.write(body[:cut])
            if "pause" in step:
                step["pause"].wait()
                self.wfile.write(body[cut:])

    def log_message(self, *_):
        pass


@pytest.fixture
def remote(tmp_path):
    environment = {"PATH": os.environ["PATH"], "FCNSEG_CACHE": str(tmp_path / "cache")}
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), ScriptedHandler) as server:
        server.state = state = SimpleNamespace(body=BODY, etag='"1"', script=[], requests=[])
        state.server, state.environment, state.cache = server, environment, tmp_path / "cache"
        state.url = f"http://127.0.0.1:{server.server_port}/weights.pth"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield state
        server.shutdown()


def get_arguments(remote):
    return ["import", remote.url, "--out", remote.cache.parent / "model.safetensors"]


def download(remote, **variables):
    return error_of(*get_arguments(remote), env=remote.environment | variables)


def start_download(remote):
    command = [PROGRAM, *get_arguments(remote)]
    return subprocess.Popen(command, env=remote.environment, stderr=subprocess.PIPE, text=True)


def read_cache(remote):
    return [file.read_bytes() for file in remote.cache.iterdir()]


def get_ranges(remote):
    return [request.headers["Range"] for request in remote.requests]


def wait_for_partial_file(remote, process, size):
    while not any(file.stat().st_size == size for file in remote.cache.glob("*.incomplete")):
        assert process.poll() is None
        time.sleep(0.01)


def test_transient_failures_are_retried_with_backoff(remote):
    remote.script = [{"disconnect": True}, {"status": 503}]
    assert DOWNLOADED in download(remote)
    assert read_cache(remote) == [BODY]
    assert all(np.diff([request.time for request in remote.requests]) >= [0.5, 1])


@pytest.mark.parametrize("headers", [{"Retry-After": "1"}, {"RateLimit": '"resolvers";r=0;t=1'}])
def test_rate_limit_is_awaited(remote, headers):
    remote.script = [{"status": 429, "headers": headers}]
    assert DOWNLOADED in download(remote)
    assert remote.requests[1].time - remote.requests[0].time >= 1


@pytest.mark.parametrize(
    ("step", "request_count"),
    [
        ({"status": 401}, 1),
        ({"status": 404}, 1),
        ({"status": 429, "headers": {"Retry-After": "86400"}}, 1),
        ({"status": 500}, 2),
    ],
)
def test_retries_are_limited(remote, step, request_count):
    remote.script = [step] * 3
    assert f"HTTP status {step['status']}" in download(remote, FCNSEG_DOWNLOAD_RETRIES="1")
    assert len(remote.requests) == request_count
    assert read_cache(remote) == []


@pytest.mark.parametrize(
    ("etag", "offsets"),
    [('"1"', [30_000, 50_000]), (None, [25_904, 41_808]), ('W/"1"', [25_904, 41_808])],
)
def test_interrupted_body_is_resumed_while_it_progresses(remote, etag, offsets):
    remote.etag, remote.script = etag, [{"cut": 30_000}, {"cut": 20_000}]
    assert DOWNLOADED in download(remote, FCNSEG_DOWNLOAD_RETRIES="1")
    assert get_ranges(remote) == [None, *(f"bytes={offset}-" for offset in offsets)]
    assert read_cache(remote) == [BODY]


@pytest.mark.parametrize(
    ("old_etag", "new_etag", "second_step"),
    [
        ('"1"', '"2"', {}),
        ('"1"', '"2"', {"ignore_if_range": True}),
        ('"1"', '"1"', {"ignore_range": True}),
        ('"1"', '"1"', {"start": 10}),
        ('"1"', '"1"', {"status": 416}),
        (None, None, {}),
    ],
)
def test_two_versions_are_never_spliced(remote, old_etag, new_etag, second_step):
    remote.body, remote.etag = NEW_BODY, new_etag
    remote.script = [{"body": BODY, "etag": old_etag, "cut": 30_000}, second_step]
    assert DOWNLOADED in download(remote)
    assert read_cache(remote) == [NEW_BODY]


def test_resumed_file_with_a_wrong_checksum_is_downloaded_again(remote):
    remote.url += "#sha256=" + hashlib.sha256(BODY).hexdigest()
    remote.script = [{"body": NEW_BODY, "cut": 30_000}]
    assert DOWNLOADED in download(remote)
    assert get_ranges(remote) == [None, "bytes=30000-", None]
    assert read_cache(remote) == [BODY]


@pytest.mark.parametrize("kill_first", [True, False])
def test_second_process_waits_and_takes_over(remote, kill_first):
    pause = threading.Event()
    remote.script = [{"cut": 30_000, "pause": pause}]
    try:
        first = start_download(remote)
        wait_for_partial_file(remote, first, 30_000)
        second = start_download(remote)
        assert any("Waiting for another process" in line for line in second.stderr)
        if kill_first:
            first.kill()
            first.wait()
    finally:
        pause.set()
    assert (DOWNLOADED in first.communicate()[1]) != kill_first
    assert DOWNLOADED in second.communicate()[1]
    assert get_ranges(remote) == ([None, "bytes=30000-"] if kill_first else [None])
    assert read_cache(remote) == [BODY]


@pytest.mark.parametrize(
    "variable", ["SSL_CERT_FILE", "SSL_CERT_DIR", "CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE"]
)
def test_certificate_variables(remote, tmp_path, variable):
    key, certificate = tmp_path / "key", tmp_path / "certificates/own.pem"
    certificate.parent.mkdir()
    request = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *request.split(), "-keyout", key, "-out", certificate], check=True)
    subprocess.run(["openssl", "rehash", certificate.parent], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    remote.server.socket = context.wrap_socket(remote.server.socket, server_side=True)
    remote.url = remote.url.replace("http:", "https:")
    error = download(remote)
    assert "certificate" in error and "Retry" not in error
    path = certificate.parent if variable == "SSL_CERT_DIR" else certificate
    assert DOWNLOADED in download(remote, **{variable: str(path)})
