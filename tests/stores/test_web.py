"""Files on a web server on loopback, which may lack ranges or break its transfers."""

import threading
from collections import Counter
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

import cloudpickle
import numpy as np
import pytest
from distributed import Client, SchedulerPlugin
from footage import decode, encode, read, scene
from squares import Bright, clip

import saliflow
from saliflow.core.errors import InputError
from saliflow.stores.sources.discover import single_source


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        site, name = self.server, unquote(urlsplit(self.path).path).rpartition("/")[2]
        if self.path.startswith("/moved/"):
            self.send_response(302)
            self.send_header("Location", f"/here/{name}")
            return self.end_headers()
        if not (site.folder / name).is_file():
            return self.send_error(404, self.path)
        site.requests[name] += 1
        content = (site.folder / name).read_bytes()
        first, last = 0, len(content) - 1
        if wanted := site.has_ranges and self.headers["Range"]:
            low, high = wanted.removeprefix("bytes=").split("-")
            first, last = int(low), min(last, int(high or last))
        self.send_response(206 if wanted else 200)
        self.send_header("Content-Range", f"bytes {first}-{last}/{len(content)}")
        self.send_header("Content-Length", str(last + 1 - first))
        self.send_header("ETag", str(hash(content)))
        self.end_headers()
        with suppress(OSError):
            return self.wfile.write(content[first : min(last + 1, site.sends_up_to(name, first))])

    def log_message(self, *_):
        pass


@pytest.fixture
def site(tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.has_ranges, server.requests = tmp_path / "served", False, Counter()
        server.sends_up_to = lambda name, first: 2**40
        server.url = f"http://127.0.0.1:{server.server_port}"
        server.clip = encode(server.folder / "a clip.mkv", scene(100)[0])
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("has_ranges", [False, True])
def test_a_url_with_secrets_gives_the_files_result_and_keeps_them(site, tmp_path, has_ranges):
    site.has_ranges, host = has_ranges, site.url.replace("://", "://me:hunter 2@")
    urls = [f"{host}/a clip.mkv?it's=hunter3", f"{host}/gone.mp4?token=hunter4"]
    with pytest.warns(UserWarning, match="gone.mp4.*404"):
        batch = saliflow.run(urls, tmp_path / "out", "sdmd")
    assert saliflow.run(urls[0], tmp_path / "out", "sdmd").stored[0].reused
    local = saliflow.run(site.clip, tmp_path / "local", "sdmd")
    assert batch["a clip", "sdmd"].saliency.equals(local["a clip", "sdmd"].saliency)
    written = b"".join(file.read_bytes() for file in (tmp_path / "out").rglob("*") if file.is_file())
    assert b"hunter" not in written + str(batch.problems).encode()


@pytest.mark.parametrize("has_ranges", [False, True])
def test_a_broken_transfer_fails_alone_and_is_not_kept(site, tmp_path, has_ranges, capfd):
    site.has_ranges, working = has_ranges, site.sends_up_to
    site.sends_up_to = lambda name, first: site.clip.stat().st_size * 4 // 10
    inputs = [f"{site.url}/a clip.mkv", encode(tmp_path / "good.mp4", scene(10)[0])]
    with pytest.warns(UserWarning, match="a clip.mkv: cannot be fetched .the transfer broke"):
        assert list(saliflow.run(inputs, tmp_path / "out", "sdmd")) == [("good", "sdmd")]
    site.sends_up_to = working
    assert saliflow.run(inputs, tmp_path / "out", "sdmd")["a clip", "sdmd"].sizes["frame"] == 100
    assert "Traceback" not in capfd.readouterr().err


def test_a_transfer_with_ranges_is_taken_up_where_it_broke(site):
    site.has_ranges, site.sends_up_to = True, lambda name, first: first + 9000
    video, frames = read(f"{site.url}/a clip.mkv")
    assert np.array_equal([each.pixels for each in frames], decode(site.clip)) and not video.losses


def test_a_server_without_ranges_sends_a_file_once_for_a_command(site, tmp_path):
    encode(site.folder / "door.mp4", clip(20, (6, 9), (14, 16)), fps=10)
    found = saliflow.events(f"{site.url}/door.mp4", tmp_path / "out", Bright, clips=True, progress=False)
    assert len(found.event_rows) == 2 and not found.problems
    assert site.requests["door.mp4"] == 2  # the first is dropped after its headers


@pytest.mark.parametrize("name", ["yard.mp4", "yard.mkv"])
def test_a_quick_search_does_not_ask_again_for_each_keyframe(site, tmp_path, name):
    site.has_ranges, grain = True, np.random.default_rng(0).integers(120, 126, (600, 96, 128, 3), np.uint8)
    encode(site.folder / name, grain, fps=10, g=10, crf=4, sc_threshold=0)
    found = saliflow.events(f"{site.url}/{name}", tmp_path / "out", quick=True, progress=False)
    assert found.video_rows[0]["unseen_s"] > 55
    assert site.requests[name] < 30


def test_a_playlist_follows_its_parts(site, capfd):
    frames = scene(50)[0]
    for at in range(2):
        encode(site.folder / f"{at}.ts", frames[25 * at :][:25], times=1 + at + np.arange(25) / 25)
    parts = "".join(f"#EXTINF:1,\n{at}.ts\n" for at in range(2))
    (site.folder / "list.m3u8").write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n{parts}#EXT-X-ENDLIST\n")
    url = f"{site.url}/moved/list.m3u8"
    assert len(read(url)[1]) == 50
    before = single_source(url).content_key()
    encode(site.folder / "1.ts", frames[:25], times=2 + np.arange(25) / 25)
    assert single_source(url).content_key() != before
    site.sends_up_to = lambda name, first: 5000 if name == "1.ts" else 2**40
    with pytest.raises(InputError, match="the transfer broke"):
        read(url)
    assert not capfd.readouterr().err


def test_a_secret_never_reaches_a_scheduler(site, tmp_path):
    class Listener(SchedulerPlugin):
        name, heard = "listener", b""

        def update_graph(self, scheduler, *, tasks, **_):
            self.heard += cloudpickle.dumps([scheduler.tasks[key].run_spec for key in tasks])

    encode(site.folder / "door.mp4", clip(6, (2, 4)), fps=10)
    url = f"{site.url}/door.mp4?token=hunter2"
    with Client(n_workers=1, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as client:
        client.register_plugin(Listener())
        found = saliflow.events(url, tmp_path / "out", Bright, client, clips=True, progress=False)
        heard = client.cluster.scheduler.plugins["listener"].heard
    assert found.event_rows and not found.problems
    assert b"door.mp4" in heard and b"hunter2" not in heard
