"""Live streams on loopback: a video file sent at its own speed over HTTP, or through a real RTSP server."""

import base64
import json
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import av
from services import free_port

USER, PASSWORD = "viewer", "s3cret-Pw"


def send(path, target, stop, sent=None, *, speed=1.0, format, **options):
    """Copy the file's packets to `target` as they fall due. `sent` gets the moment of each, by its time in the file."""
    with av.open(str(path)) as source, av.open(target, "w", format=format, options=options) as sink:
        stream, began = sink.add_stream_from_template(source.streams.video[0]), None
        for packet in source.demux(video=0):
            if not packet.size:
                return
            due, shown = (float(stamp * packet.time_base) for stamp in (packet.dts, packet.pts))
            if began is not None and stop.wait(began + due / speed - time.monotonic()):
                return
            if sent is not None:
                sent[round(shown, 3)] = time.monotonic()
            packet.stream = stream
            sink.mux(packet)
            began = began or time.monotonic() - due / speed


@contextmanager
def http_stream(*turns, format="mpegts", speed=1.0, sent=None):
    """The address of a server that plays one (file, ending) for each connection, and then refuses any more.

    The ending is `drop` to close the connection, or `stall` to keep it open in silence.
    """
    stop, waiting = threading.Event(), list(turns)
    expected = "Basic " + base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            allowed = self.headers["Authorization"] == expected
            self.send_response(401 if not allowed else 200 if waiting else 503)
            self.send_header("WWW-Authenticate", 'Basic realm="camera"')
            self.end_headers()
            if allowed and waiting:
                path, ending = waiting.pop(0)
                with suppress(OSError, av.FFmpegError):
                    send(path, self, stop, sent, speed=speed, format=format, flush_packets="1")
                if ending == "stall":
                    stop.wait()

        def write(self, data):
            with suppress(OSError):  # the viewer has left
                self.wfile.write(data)
            return len(data)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        try:
            yield f"http://{USER}:{PASSWORD}@127.0.0.1:{server.server_port}/live"
        finally:
            stop.set()
            server.shutdown()


@contextmanager
def rtsp_server(program, folder):
    """The address of a stream on a MediaMTX server, to which `publish` can send."""
    port = free_port()
    settings = {
        "rtspAddress": f"127.0.0.1:{port}",
        "rtspTransports": ["tcp"],
        **dict.fromkeys(("rtmp", "hls", "webrtc", "srt"), False),
        "authInternalUsers": [
            {"user": USER, "pass": PASSWORD, "permissions": [{"action": "publish"}, {"action": "read"}]}
        ],
        "paths": {"camera": {}},
    }
    (folder / "mediamtx.yml").write_text(json.dumps(settings))
    with subprocess.Popen([program], cwd=folder, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("listener opened" in line or "started with" in line for line in server.stdout)
            yield f"rtsp://{USER}:{PASSWORD}@127.0.0.1:{port}/camera"
        finally:
            server.terminate()


def publish(path, address, sent=None):
    """Send the whole file to an RTSP server, then hang up."""
    send(path, address, threading.Event(), sent, format="rtsp", rtsp_transport="tcp")
