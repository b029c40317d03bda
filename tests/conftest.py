import contextlib
import http.server
import threading
from types import SimpleNamespace

import pytest
from helpers import run_json, save, scene


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    """Twenty pairs of mixed sizes with no split, and a run that has learned them."""
    root = tmp_path_factory.mktemp("trained")
    data = root / "data"
    for seed in range(20):
        image, labels = scene(seed, 60 + seed % 5, 44 + seed % 3)
        labels[0] = 255
        save(data / f"images/{seed}.png", image)
        save(data / f"masks/{seed}.png", labels)
    (data / "dataset.yaml").write_text("classes: [grey, red, green]\n")
    result = run_json("train", data, "--out", root / "run", "--weights", "none", "--iters", 80)
    return SimpleNamespace(data=data, run=root / "run", result=result)


@pytest.fixture
def server():
    """Serves `files` on loopback. A text is a redirect; `missing` bytes are cut from each body."""
    state = SimpleNamespace(files={}, requests=[], authorizations=[], missing=0)

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            state.requests.append(self.path)
            state.authorizations.append(self.headers["Authorization"])
            body = state.files.get(self.path)
            if body is None:
                return self.send_error(404)
            self.send_response(302 if isinstance(body, str) else 200)
            if isinstance(body, str):
                self.send_header("Location", body)
                body = b""
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            with contextlib.suppress(ConnectionError):
                self.wfile.write(body[: len(body) - state.missing])

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as httpd:
        state.url = f"http://127.0.0.1:{httpd.server_port}"
        threading.Thread(target=httpd.serve_forever, args=(0.01,), daemon=True).start()
        yield state
        httpd.shutdown()
