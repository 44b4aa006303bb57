"""`gradpy.hub`, against a server on this machine."""

import hashlib
import http.server
import io
import sys
import threading
import zipfile
from urllib.error import HTTPError, URLError

import pytest
import torch

from gradpy import hub
from gradpy.hub import downloads


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        name = self.path[1:].partition("?")[0]
        if name not in self.server.files:
            return self.send_error(404)
        self.send_response(200)
        self.send_header("Content-Length", str(len(self.server.files[name]) + 100 * (name == "cut.pth")))
        self.end_headers()
        self.wfile.write(self.server.files[name])

    def log_message(self, *args):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("TORCH_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.url = {}, [], f"http://127.0.0.1:{server.server_port}/"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def weights(**options):
    torch.save({"w": torch.arange(3.0)}, file := io.BytesIO(), **options)
    return file.getvalue()


def test_the_folder_is_pytorchs(monkeypatch, tmp_path):
    monkeypatch.setattr(downloads, "_chosen_dir", None)
    monkeypatch.delenv("TORCH_HOME", raising=False)
    for name in ("HOME", "XDG_CACHE_HOME", "TORCH_HOME"):
        monkeypatch.setenv(name, str(tmp_path / name))
        assert hub.get_dir() == torch.hub.get_dir()
    hub.set_dir("~/weights")
    assert hub.get_dir() == str(tmp_path / "HOME" / "weights")


def test_weights_are_fetched_once(server, tmp_path):
    data = weights()
    name = f"net-{hashlib.sha256(data).hexdigest()[:8]}.pth"
    server.files[name] = data
    for _ in range(2):
        state = hub.load_state_dict_from_url(f"{server.url}{name}?raw=1", map_location="gpu", check_hash=True)
        assert state["w"].tolist() == [0, 1, 2] and state["w"].is_cuda
    assert len(server.asked) == 1
    assert [each.name for each in (tmp_path / "home/hub/checkpoints").iterdir()] == [name]
    hub.load_state_dict_from_url(server.url + name, tmp_path / "mine", file_name="a.pt", weights_only=True)
    assert (tmp_path / "mine/a.pt").read_bytes() == data
    assert hub.load_state_dict_from_url((tmp_path / "mine/a.pt").as_uri())["w"].tolist() == [0, 1, 2]


@pytest.mark.parametrize("new_format", [False, True])
def test_a_zipped_file(server, new_format):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("net.pth", weights(_use_new_zipfile_serialization=new_format))
    server.files["net.zip"] = file.getvalue()
    assert hub.load_state_dict_from_url(server.url + "net.zip", progress=False)["w"].tolist() == [0, 1, 2]


@pytest.mark.parametrize(
    ("name", "error", "text"),
    [("absent.pth", HTTPError, "404"), ("cut.pth", URLError, "cut.pth"), ("net-0123.pth", RuntimeError, "hash")],
)
def test_a_failed_download_leaves_nothing(server, tmp_path, name, error, text):
    server.files = dict.fromkeys(["cut.pth", "net-0123.pth"], weights())
    (tmp_path / "old").write_bytes(b"old")
    with pytest.raises(error, match=text):
        hub.load_state_dict_from_url(server.url + name, tmp_path, check_hash=True)
    with pytest.raises(error, match=text):
        hub.download_url_to_file(server.url + name, tmp_path / "old", "0123")
    assert {each.name: each.read_bytes() for each in tmp_path.iterdir()} == {"old": b"old"}


def test_bad_urls(server, tmp_path):
    with pytest.raises(ValueError, match="unknown url type"):
        hub.download_url_to_file("net.pth", tmp_path / "a")
    with pytest.raises(ValueError, match="file_name"):
        hub.load_state_dict_from_url(server.url)


def test_a_local_folder_of_models(tmp_path):
    (tmp_path / "hub_neighbour.py").write_text("from gradpy.nn import Linear")
    (tmp_path / "hubconf.py").write_text(
        "dependencies = ['gradpy']\ndef _own(): pass\ndef tiny(n, bias=True):\n"
        "    'A layer.'\n    import hub_neighbour\n    return hub_neighbour.Linear(n, 2, bias)"
    )
    assert hub.load(tmp_path, "tiny", 3, bias=False, source="local").weight.shape == (2, 3)
    assert (hub.list(tmp_path, source="local"), hub.help(tmp_path, "tiny", source="local")) == (["tiny"], "A layer.")
    with pytest.raises(RuntimeError, match="Cannot find callable huge"):
        hub.load(tmp_path, "huge", source="local")
    (tmp_path / "hubconf.py").write_text("dependencies = ['not_installed']")
    with pytest.raises(RuntimeError, match="Missing dependencies: not_installed"):
        hub.load(tmp_path, "tiny", source="local")
    with pytest.raises(FileNotFoundError, match="hubconf"):
        hub.load(tmp_path / "absent", "tiny", source="local")
    with pytest.raises(NotImplementedError, match="source='local'"):
        hub.load("someone/models", "tiny", trust_repo=True)
    assert str(tmp_path) not in sys.path
