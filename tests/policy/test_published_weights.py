import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
from safetensors.torch import save_file

from imitate.core.errors import InputError, UnavailableError
from imitate.policy.published_weights import FILE, PublishedWeights

USUAL = "someone/model"


@pytest.fixture
def folder(tmp_path):
    tensors = {"kernel": torch.ones(2, 3).half(), "broken": torch.tensor([torch.nan])}
    save_file(tensors, tmp_path / FILE)
    return tmp_path


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """A local stand-in for the hub, behind an empty cache. Set its `refusal`: (status, code)."""
    constants = pytest.importorskip("huggingface_hub.constants")

    class Refuser(BaseHTTPRequestHandler):
        def do_HEAD(self):
            status, code = server.refusal
            self.send_response(status)
            self.send_header("X-Error-Code", code)
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()

    with HTTPServer(("127.0.0.1", 0), Refuser) as server:
        address = f"http://127.0.0.1:{server.server_port}"
        template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("name", ["", FILE])
def test_a_folder_or_its_file_is_read_without_the_extra(folder, name, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    kernel = PublishedWeights(str(folder / name), USUAL).take("kernel", 2, 3)
    torch.testing.assert_close(kernel, torch.ones(2, 3))


@pytest.mark.parametrize(
    ("wanted", "message"),
    [
        (("bias", 2), "has no 'bias'.*laid out as someone/model"),
        (("kernel", 3, 2), r"'kernel' is \(2, 3\), not \(3, 2\)"),
        (("broken", 1), "'broken' is not finite. Download it again"),
    ],
)
def test_wrong_tensors_are_named(folder, wanted, message):
    with pytest.raises(InputError, match=message):
        PublishedWeights(str(folder), USUAL).take(*wanted)


def test_pickled_weights_are_never_read(tmp_path):
    torch.save({"kernel": torch.ones(2, 3)}, tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="has no model.safetensors.*Convert them"):
        PublishedWeights(str(tmp_path), USUAL)
    with pytest.raises(InputError, match="cannot read .*bin as safetensors"):
        PublishedWeights(str(tmp_path / "pytorch_model.bin"), USUAL)


def test_a_truncated_file_is_refused(folder):
    (folder / FILE).write_bytes((folder / FILE).read_bytes()[:-4])
    with pytest.raises(InputError, match="Download model.safetensors again"):
        PublishedWeights(str(folder), USUAL)


@pytest.mark.parametrize("source", ["absent", "./absent", "../absent", "/absent/too", "~absent/a"])
def test_a_missing_folder_is_not_looked_for_on_the_hub(source, monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(InputError, match=f"there is no folder {source}. Give --weights"):
        PublishedWeights(source, USUAL)


def test_without_the_extra_a_download_says_how_to_install_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "huggingface_hub", None)
    with pytest.raises(UnavailableError, match=r"pip install '.\[pretrained\]'"):
        PublishedWeights(None, USUAL)


@pytest.mark.parametrize(
    ("refusal", "message"),
    [
        ((401, "RepoNotFound"), "neither a folder nor a model.*spelling"),
        ((403, "GatedRepo"), "hf auth login"),
        ((404, "EntryNotFound"), "has no model.safetensors"),
        ((403, ""), r"cannot be fetched.*403.*hf download someone/model"),
    ],
)
def test_the_hubs_refusals_are_explained(hub, refusal, message):
    hub.refusal = refusal
    with pytest.raises(InputError, match=message):
        PublishedWeights(None, USUAL)


def test_without_a_network_the_error_says_how_to_bring_a_folder(hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(UnavailableError, match="offline.*--local-dir FOLDER.*--weights"):
        PublishedWeights(None, USUAL)
