"""Outside files, against a server on loopback. No test asks a maker's address."""

import hashlib
import io
import tarfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from threading import Thread

import pooch
import pytest

from softmax_geometry.studies.shared.downloads import DataSet

TEXT = b"a published table\n" * 50
NAME = "part/table.tsv"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = self.server.files.get(self.path[1:])
        if body is None:
            self.send_error(404)
            return
        self.send_response(200)
        self.send_header("Content-Length", str(len(body) + self.server.withheld))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def maker(tmp_path, monkeypatch):
    monkeypatch.setattr(pooch, "os_cache", lambda name: tmp_path / "cache" / name)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.asked, server.withheld = {NAME: TEXT}, [], 0
        checksums = {NAME: hashlib.sha256(TEXT).hexdigest(), "images.tar.gz": None}
        server.data = DataSet("toy", f"http://127.0.0.1:{server.server_port}/", checksums)
        Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def archive_of(content):
    buffer, member = io.BytesIO(), tarfile.TarInfo("inner/train.bin")
    member.size = len(content)
    with tarfile.open(fileobj=buffer, mode="w:gz") as archive:
        archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def assert_one_line(error, address):
    assert "\n" not in str(error.value)
    assert f"get it from {address}," in str(error.value)


def test_a_file_is_downloaded_once_and_again_if_the_cache_is_damaged(maker):
    path = maker.data.file(NAME)
    assert maker.data.file(NAME).read_bytes() == TEXT
    assert maker.asked == [f"/{NAME}"]
    path.write_bytes(TEXT[:-1])
    assert maker.data.file(NAME).read_bytes() == TEXT


@pytest.mark.parametrize(
    ("body", "withheld", "problem"),
    [
        (None, 0, "could not be downloaded"),
        (TEXT[:100], len(TEXT) - 100, "could not be downloaded"),
        (TEXT.upper(), 0, "wrong checksum"),
    ],
    ids=["missing", "truncated", "wrong"],
)
def test_a_bad_download_says_where_to_get_the_file(maker, tmp_path, body, withheld, problem):
    maker.files[NAME], maker.withheld = body, withheld
    with pytest.raises(ValueError, match=problem) as error:
        maker.data.file(NAME)
    assert_one_line(error, maker.data.address + NAME)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


@pytest.mark.parametrize("inside", [".", "data"])
def test_a_folder_is_checked_and_nothing_is_downloaded(maker, tmp_path, inside):
    with pytest.raises(ValueError, match="is not in") as error:
        maker.data.file(NAME, tmp_path)
    assert_one_line(error, maker.data.address + NAME)
    copy = tmp_path / inside / NAME
    copy.parent.mkdir(parents=True)
    copy.write_bytes(TEXT[:-1])
    with pytest.raises(ValueError, match="cut short or altered"):
        maker.data.file(NAME, tmp_path)
    copy.write_bytes(TEXT)
    assert maker.data.file(NAME, tmp_path) == copy
    assert maker.asked == []


@pytest.mark.parametrize("fault", ["truncated", "a web page"])
def test_a_bad_archive_with_no_checksum_is_not_kept(maker, rng, fault):
    content = rng.bytes(50_000)
    whole = archive_of(content)
    maker.files["images.tar.gz"] = whole[:30_000] if fault == "truncated" else b"<html></html>"
    with pytest.raises(ValueError, match="cut short, or is not an archive") as error:
        maker.data.unpacked("images.tar.gz")
    assert_one_line(error, maker.data.address + "images.tar.gz")
    maker.files["images.tar.gz"] = whole
    for _ in range(2):
        assert (maker.data.unpacked("images.tar.gz") / "inner/train.bin").read_bytes() == content
    assert len(maker.asked) == 2
