"""A scheduler, two workers, an S3 server and a client, each in its own network namespace.

The client's folder is hidden from the workers by an empty one of the same name.
"""

import os
import shutil
import subprocess
import sys
from types import SimpleNamespace

import pytest
from commands import ENVIRONMENT, saliflow_command, start_saliflow, wait_for
from footage import encode, scene
from probes import Trail
from services import Services

import saliflow

HOSTS = {
    name: f"10.231.0.{at}" for at, name in enumerate(["client", "scheduler", "s3", "worker1", "worker2"], 1)
}


def ip(*arguments):
    subprocess.run(["ip", *arguments], check=True, capture_output=True)


def connect_hosts(services):
    """For each host, the words that run a command on it. Only these namespaces can reach their addresses."""
    spaces = {name: f"saliflow-{os.getpid()}-{name}" for name in ["switch", *HOSTS]}
    for space in spaces.values():
        ip("netns", "add", space)
        services.callback(ip, "netns", "delete", space)
    ip("-n", spaces["switch"], "link", "add", "hub", "up", "type", "bridge")
    for name, address in HOSTS.items():
        ip(
            "-n",
            spaces["switch"],
            "link",
            "add",
            name,
            "type",
            "veth",
            "peer",
            "name",
            "eth0",
            "netns",
            spaces[name],
        )
        ip("-n", spaces["switch"], "link", "set", name, "master", "hub", "up")
        ip("-n", spaces[name], "address", "add", f"{address}/24", "dev", "eth0")
        for device in ("eth0", "lo"):
            ip("-n", spaces[name], "link", "set", device, "up")
    return {name: ["ip", "netns", "exec", space] for name, space in spaces.items()}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    if (
        os.geteuid()
        or not shutil.which("ip")
        or subprocess.run(["unshare", "--net", "--mount", "true"]).returncode
    ):
        pytest.skip("needs root and iproute2, for network namespaces")
    home = tmp_path_factory.mktemp("client")
    with Services() as services:
        on = connect_hosts(services)
        keys = services.s3(HOSTS["s3"], 9000, on["s3"])
        _, address = services.scheduler(host=HOSTS["scheduler"], port=8786, prefix=on["scheduler"])
        hide = ["sh", "-c", 'mount -t tmpfs none "$0" && exec "$@"', home]

        def worker(name, environment=keys):
            return services.worker(address, HOSTS[name], [*on[name], *hide], environment)

        def python(code):
            prelude = "import distributed, s3fs, time; s3 = s3fs.S3FileSystem(use_listings_cache=False)\n"
            command = [*on["client"], sys.executable, "-c", prelude + code]
            return (
                subprocess.run(command, env=ENVIRONMENT | keys, capture_output=True, timeout=120).returncode
                == 0
            )

        workers = [worker("worker1"), worker("worker2")]
        clip = encode(home / "clip.mp4", scene(1300, (48, 64))[0])
        wait_for(lambda: python(f"s3.makedirs('bucket', True); s3.put('{clip}', 'bucket/clip.mp4')"))
        assert python(f"distributed.Client('{address}').wait_for_workers(2)")
        client = {"prefix": on["client"], "env": keys}
        yield SimpleNamespace(**locals())


def fetched(site, folder):
    assert site.python(f"s3.get('bucket/{folder}', '{site.home}/{folder}', recursive=True)")
    (result,) = saliflow.open_results(site.home / folder).values()
    return result


def test_video_that_only_the_client_sees_gives_the_maps_of_a_local_run(site):
    saliflow_command(
        "run", site.clip, "-o", "s3://bucket/a", "-m", "sdmd", "--scheduler", site.address, **site.client
    )
    result = fetched(site, "a")
    assert result.equals(saliflow.run(site.clip, site.home / "local", "sdmd")["clip", "sdmd"])
    assert result.source == str(site.clip)


def test_output_folder_that_only_seems_shared_is_refused(site):
    done = saliflow_command(
        "run", site.clip, "-o", site.home / "b", "--scheduler", site.address, status=3, **site.client
    )
    assert all(word in done.stderr for word in ("must share the output", HOSTS["worker1"], HOSTS["worker2"]))
    assert not list((site.home / "b").iterdir())


def test_killed_worker_changes_nothing_and_one_without_access_is_named(site):
    arguments = (
        "run",
        "s3://bucket/clip.mp4",
        "-o",
        "s3://bucket/c",
        "-m",
        "probes:Trail",
        "--set",
        "pause=0.005",
    )
    running = start_saliflow(*arguments, "--scheduler", site.address, **site.client)
    assert site.python("while sum('.shards' in name for name in s3.find('bucket/c')) < 2: time.sleep(0.1)")
    assert running.poll() is None
    site.workers[1].kill()
    _, errors = running.communicate(timeout=120)
    assert running.returncode == 0, errors
    assert fetched(site, "c").equals(saliflow.run(site.clip, site.home / "local", Trail)["clip", "trail"])

    site.worker("worker2", site.keys | {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""})
    assert site.python(f"distributed.Client('{site.address}').wait_for_workers(2)")
    errors = saliflow_command(*arguments, "--scheduler", site.address, status=3, **site.client).stderr
    assert HOSTS["worker2"] in errors and "credentials" in errors and HOSTS["worker1"] not in errors
