"""A real S3 server, scheduler and workers, as processes that the tests start and end."""

import socket
import subprocess
import sys
from contextlib import ExitStack

from commands import ENVIRONMENT, wait_for

DASK = [sys.executable, "-m", "dask"]
KEYS = {
    "AWS_ACCESS_KEY_ID": "testing",
    "AWS_SECRET_ACCESS_KEY": "s3cr3t-testing-key",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Services(ExitStack):
    def start(self, *command, env=None, **options):
        process = subprocess.Popen(
            list(map(str, command)),
            env=ENVIRONMENT | (env or {}),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            **options,
        )
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def s3(self, host="127.0.0.1", port=None, prefix=()):
        """The environment that leads to a new S3 server."""
        port = port or free_port()
        self.start(*prefix, sys.executable, "-m", "moto.server", "-H", host, "-p", port)
        if not prefix:
            wait_for(lambda: listening(port))
        return KEYS | {"AWS_ENDPOINT_URL": f"http://{host}:{port}"}

    def scheduler(self, *options, host="127.0.0.1", port=None, prefix=()):
        port = port or free_port()
        places = ("--host", host, "--port", port, "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        return self.start(*prefix, *DASK, "scheduler", *places, *options), f"tcp://{host}:{port}"

    def worker(self, address, host="127.0.0.1", prefix=(), env=None):
        places = ("--host", host, "--no-dashboard", "--dashboard-address", "127.0.0.1:0")
        return self.start(*prefix, *DASK, "worker", address, "--nthreads", 1, "--no-nanny", *places, env=env)
