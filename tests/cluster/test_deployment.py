import os
import socket
import ssl
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
from commands import saliflow_command, wait_for
from footage import encode, scene
from services import Services, free_port, listening

import saliflow

SCRIPT = Path(__file__).parents[2] / "cluster/deploy/saliflow-cluster"


def test_script_starts_a_cluster_that_needs_its_certificates(tmp_path):
    clip, keys, port = encode(tmp_path / "clip.mp4", scene()[0]), tmp_path / "keys", free_port()
    path = {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    with Services() as services:
        cluster = services.start(SCRIPT, "local", keys, 1, port, env=path)
        services.callback(cluster.wait)
        services.callback(cluster.terminate)
        wait_for(lambda: listening(port))
        arguments = (
            "run",
            clip,
            "-o",
            tmp_path / "out",
            "-m",
            "sdmd",
            "--scheduler",
            f"tls://127.0.0.1:{port}",
        )
        saliflow_command(*arguments, prefix=[SCRIPT, "client", keys])
        assert saliflow.open_results(tmp_path / "out")["clip", "sdmd"].sizes["frame"] == 60

        processes = psutil.Process(cluster.pid).children(recursive=True)
        sockets = [
            each for process in processes for each in process.net_connections() if each.status == "LISTEN"
        ]
        assert {each.laddr.ip for each in sockets} == {"127.0.0.1"}
        assert any(each.environ().get("MALLOC_TRIM_THRESHOLD_") == "268435456" for each in processes)
        assert not any(each.environ().get("MALLOC_TRIM_THRESHOLD_") == "65536" for each in processes)

        subprocess.run([SCRIPT, "keys", tmp_path / "other"], check=True)
        stranger = ssl.create_default_context(cafile=keys / "ca.pem")
        stranger.check_hostname = False
        stranger.load_cert_chain(tmp_path / "other/node.pem", tmp_path / "other/node.key")
        with stranger.wrap_socket(socket.create_connection(("127.0.0.1", port))) as link, suppress(OSError):
            assert not link.recv(1)  # a member would be sent the handshake
