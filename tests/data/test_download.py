import socket
import threading
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, HTTPServer
from io import BytesIO

import numpy as np
import pytest

import gfdnb
from gfdnb.data.catalogue import CATALOGUE, Source
from gfdnb.data.download import blob_id


def npz_bytes():
    buffer = BytesIO()
    np.savez(buffer, edges=[[0, 1], [1, 2]], features=np.eye(3), labels=[0, 0, 1])
    return buffer.getvalue()


CONTENT = npz_bytes()


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        bodies = {"/good": CONTENT, "/wrong": CONTENT[::-1], "/cut": CONTENT[:100]}
        if self.path not in bodies:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(CONTENT)))
        self.end_headers()
        self.wfile.write(bodies[self.path])

    def log_message(self, *args):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked = []
        running.url = f"http://127.0.0.1:{running.server_port}"
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        yield running
        running.shutdown()


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GFDNB_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("GFDNB_DATA", raising=False)
    return tmp_path / "cache" / "data"


@pytest.fixture
def publish(cache, tmp_path, monkeypatch):
    """Point the catalogue's "questions" at the given URLs."""
    (tmp_path / "original").write_bytes(CONTENT)

    def point_at(*urls, **changes):
        sources = tuple(Source(url, blob_id(tmp_path / "original")) for url in urls)
        entry = replace(CATALOGUE["questions"], sources=sources, **changes)
        monkeypatch.setitem(CATALOGUE, "questions", entry)

    return point_at


def test_blob_id_is_gits(tmp_path):
    (tmp_path / "file").write_bytes(b"hello\n")
    assert blob_id(tmp_path / "file") == "ce013625030ba8dba906f756967f9e9ca394464a"


def test_a_good_file_is_downloaded_once(server, publish, cache):
    publish(f"{server.url}/good")
    first, second = gfdnb.load("questions"), gfdnb.load("QUESTIONS")
    assert server.asked == ["/good"]
    assert (first.name, second.name, second.n_edges) == ("questions", "questions", 2)
    assert "Platonov" in first.provenance.credit
    assert [path.name for path in cache.iterdir()] == ["questions.npz"]


@pytest.mark.parametrize(
    ("path", "cause"), [("/wrong", "wrong checksum"), ("/cut", "was cut"), ("/gone", "404")]
)
def test_a_failed_download_leaves_nothing_behind(server, publish, cache, path, cause):
    publish(server.url + path)
    with pytest.raises(FileNotFoundError, match=cause):
        gfdnb.load("questions")
    assert list(cache.iterdir()) == []


def test_without_a_connection_it_says_what_to_fetch_and_where_to_put_it(publish, cache):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))  # ours, but not listening
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/file"
        publish(url)
        with pytest.raises(FileNotFoundError) as raised:
            gfdnb.load("questions")
    for part in (url, "no connection", str(cache / "questions.npz"), "GFDNB_DATA"):
        assert part in str(raised.value)


def test_the_second_source_is_tried_after_the_first(server, publish):
    publish(f"{server.url}/gone", f"{server.url}/good")
    assert gfdnb.load("questions").n_nodes == 3
    assert server.asked == ["/gone", "/good"]


def test_a_damaged_cache_is_downloaded_again(server, publish, cache):
    publish(f"{server.url}/good")
    cache.mkdir(parents=True)
    (cache / "questions.npz").write_bytes(CONTENT[:50])
    assert gfdnb.load("questions").n_nodes == 3
    assert (cache / "questions.npz").read_bytes() == CONTENT


def test_the_data_folder_comes_first_and_is_checked(server, publish, tmp_path, monkeypatch):
    publish(f"{server.url}/good")
    monkeypatch.setenv("GFDNB_DATA", str(tmp_path))
    (tmp_path / "questions.npz").write_bytes(CONTENT)
    assert gfdnb.load("questions").n_nodes == 3
    (tmp_path / "questions.npz").write_bytes(b"another file")
    with pytest.raises(ValueError, match="wrong checksum"):
        gfdnb.load("questions")
    assert (tmp_path / "questions.npz").read_bytes() == b"another file"
    assert server.asked == []


def test_a_source_without_a_checksum_is_fetched_by_hand(server, cache, monkeypatch):
    entry = replace(CATALOGUE["questions"], sources=(Source(f"{server.url}/good"),))
    monkeypatch.setitem(CATALOGUE, "questions", entry)
    with pytest.raises(FileNotFoundError, match="by hand"):
        gfdnb.load("questions")
    cache.mkdir(parents=True)
    (cache / "questions.npz").write_bytes(CONTENT)
    assert gfdnb.load("questions").n_nodes == 3
    assert server.asked == []


def test_rows_that_nobody_labelled_load_as_unknown(server, publish):
    publish(f"{server.url}/good", unlabeled_rows=1)
    assert gfdnb.load("questions").labels.tolist() == [-1, 0, 1]


def test_a_catalogue_file_is_recognised_by_its_path_but_a_namesake_is_not(
    server, publish, tmp_path
):
    publish(f"{server.url}/good", unlabeled_rows=1)
    path = tmp_path / "questions.npz"
    path.write_bytes(CONTENT)
    assert gfdnb.load(path).labels.tolist() == [-1, 0, 1]
    assert "Platonov" in gfdnb.load(path).provenance.credit
    np.savez(path, edges=[[0, 1]], features=np.eye(2), labels=[0, 1])
    assert gfdnb.load(path).labels.tolist() == [0, 1]
    assert gfdnb.load(path).provenance.credit == ""
    assert server.asked == []


def test_a_cache_that_cannot_be_written_is_named(server, publish, cache):
    publish(f"{server.url}/good")
    cache.parent.write_text("a file where the folder should be")
    with pytest.raises(FileNotFoundError, match="could not be saved.*GFDNB_CACHE"):
        gfdnb.load("questions")


def test_a_person_watching_sees_a_bar(server, publish, monkeypatch, capsys):
    publish(f"{server.url}/good")
    monkeypatch.setattr("gfdnb.data.download.progress_wanted", lambda: True)
    gfdnb.load("questions")
    assert "100%" in capsys.readouterr().err
