import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from course_utils.bench import locomo


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.hits += 1
        self.send_response(self.server.status)
        self.end_headers()
        self.wfile.write(self.server.body)

    def log_message(self, *args):
        pass


@pytest.fixture
def host(like_locomo, monkeypatch, tmp_path):
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.hits, server.status, server.body = 0, 200, json.dumps(like_locomo).encode()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.setattr(locomo, "URL", f"http://127.0.0.1:{server.server_port}/locomo10.json")
        monkeypatch.setattr(locomo, "SHA256", hashlib.sha256(server.body).hexdigest())
        monkeypatch.setattr(locomo, "user_cache_path", lambda *args, **kwargs: tmp_path / "cache")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_it_is_downloaded_once_and_credited_every_time(host, bench):
    for _ in range(2):
        status, out, err = bench("--data", "locomo", "--json")
        assert (status, json.loads(out)["turns"], host.hits) == (0, 2, 1)
        assert "Maharana" in err and "non-commercial" in err


def test_a_damaged_copy_is_replaced(host):
    locomo.fetch().write_bytes(b"[")
    assert locomo.fetch().read_bytes() == host.body


@pytest.mark.parametrize(("code", "says"), [(200, "SHA-256"), (404, "HTTP 404")])
def test_a_wrong_download_is_refused_and_not_kept(host, bench, tmp_path, code, says):
    host.status, host.body = code, b"[]"
    status, _, err = bench("--data", "locomo")
    assert status == 2 and says in err and "--data" in err
    assert not list((tmp_path / "cache").iterdir())


def test_a_host_that_is_down_is_explained(host, bench):
    host.shutdown()
    host.server_close()
    status, _, err = bench("--data", "locomo")
    assert status == 2 and "download of LoCoMo failed" in err
