"""The commands as Dask graphs, and the lazy names."""

import json
import pickle
from contextlib import nullcontext

import dask
import numpy as np
import pytest
import xarray as xr
from dask.core import get_dependencies
from dask.utils import key_split
from distributed import Client, LocalCluster, SchedulerPlugin
from footage import concatenate, decode, encode, scene
from labelled import write_plain
from probes import Trail

import saliflow

FRAMES, _ = scene(200, (48, 64))


@pytest.fixture
def clip(tmp_path):
    return encode(tmp_path / "clip.mp4", FRAMES)


def edges(collection):
    graph = dict(collection.__dask_graph__())
    return {(key_split(earlier), key_split(key)) for key in graph for earlier in get_dependencies(graph, key)}


def count(collection, stage):
    return sum(key_split(key) == stage for key in collection.__dask_graph__())


def test_a_lazy_run_writes_nothing_and_has_repeatable_keys_and_no_tasks_for_finished_shards(
    clip, tmp_path, client
):
    lazy, again = (saliflow.run(clip, tmp_path / "out", Trail, compute=False) for _ in range(2))
    assert dask.is_dask_collection(lazy) and not (tmp_path / "out").exists()
    assert lazy.dask.keys() == again.dask.keys() and count(lazy, "maps") == 4
    assert {("open-store", "maps"), ("maps", "finish-store")} <= edges(lazy)
    result = client.compute(lazy).result()["clip", "trail"]
    assert result.equals(saliflow.run(clip, tmp_path / "plain", Trail)["clip", "trail"])
    assert count(saliflow.run(clip, tmp_path / "out", Trail, compute=False), "maps") == 0


def test_two_graphs_share_what_they_have_in_common(clip, tmp_path):
    one, both = (
        saliflow.run(clip, tmp_path, methods, compute=False) for methods in ("sdmd", ["sdmd", "center"])
    )
    assert {key_split(key) for key in one.dask.keys() & both.dask.keys()} == {
        "open-store",
        "maps",
        "finish-store",
    }


@pytest.mark.parametrize("name", ["clip.mp4", "clip.avi"])
def test_a_lazy_run_reads_its_input_and_its_method_as_they_are_when_it_is_computed(tmp_path, name):
    def flat(frames):
        return frames[..., 0] * 0 + level

    flat.version, level = "1", 5
    lazy = saliflow.run(encode(tmp_path / name, FRAMES[:20]), tmp_path / "out", [flat, Trail], compute=False)
    encode(tmp_path / name, FRAMES)
    level = 9
    assert [each.frames for each in lazy.compute().stored] == [200, 200]
    level = 5
    assert (saliflow.run(tmp_path / name, tmp_path / "out", flat)["clip", "flat"].saliency == 5).all()


def test_lazy_events_ingest_and_evaluation_give_what_the_plain_calls_do(clip, tmp_path, client):
    labelled = write_plain(tmp_path / "labelled")
    calls = [
        lambda out, **options: saliflow.events(clip, out, clips=True, **options),
        lambda out, **options: saliflow.ingest(clip, out, **options),
        lambda out, **options: saliflow.evaluate(labelled, out, ["center", "sdmd"], **options),
    ]
    lazy = [call(tmp_path / f"lazy{at}", compute=False) for at, call in enumerate(calls)]
    assert {
        ("objects", "finish-store"),
        ("recordings", "tracks"),
        ("tracks", "events"),
        ("events", "pictures"),
    } <= edges(lazy[0])
    assert {("frame-scores", "video-scores"), ("video-record", "category-table")} <= edges(lazy[2])
    found, frames, scores = client.gather(client.compute(lazy))
    plain = [call(tmp_path / f"plain{at}") for at, call in enumerate(calls)]
    assert len(found.events) == 1 and found.events.equals(plain[0].events)
    assert (tmp_path / "lazy0" / found.events["clip"][0]).exists()
    assert frames["clip", "frames"].equals(plain[1]["clip", "frames"])
    xr.testing.assert_allclose(
        scores.drop_vars("ms_per_frame"), plain[2].drop_vars("ms_per_frame"), rtol=1e-9
    )


def test_the_scheduler_sees_the_stages_and_their_edges_in_a_plain_call(tmp_path, client):
    seen = set()

    class Edges(SchedulerPlugin):
        def update_graph(self, scheduler, *, tasks, **_):
            seen.update(
                (each.prefix.name, key_split(key))
                for key in tasks
                for each in scheduler.tasks[key].dependencies
            )

    client.cluster.scheduler.add_plugin(Edges(), name="edges")
    saliflow.evaluate(write_plain(tmp_path / "labelled"), tmp_path / "out", "center", client)
    client.cluster.scheduler.remove_plugin("edges")
    assert {("frames", "finish-store"), ("maps", "finish-store"), ("video-record", "category-table")} <= seen


def test_an_adaptive_cluster_starts_from_nothing(clip, tmp_path):
    closed = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, threads_per_worker=1, **closed) as cluster, Client(cluster) as client:
        cluster.adapt(minimum=0, maximum=1, interval="100ms")
        assert saliflow.run(clip, tmp_path / "out", "center", client).stored[0].frames == 200


@pytest.mark.parametrize("name", ["a.mp4", "a.avi"])
def test_lazy_frames_and_maps_equal_the_plain_ones(tmp_path, client, name):
    clip = encode(tmp_path / name, FRAMES)
    frames = saliflow.open_video(clip, chunk=64)
    assert frames.dims == ("frame", "y", "x", "rgb") and frames.chunks[0] == (64, 64, 64, 8)
    assert np.array_equal(frames, decode(clip)) and frames.time[25] == 1
    lazy, plain = (saliflow.saliency(clip, Trail, compute=compute) for compute in (False, True))
    assert lazy.chunks and not plain.chunks
    xr.testing.assert_identical(lazy.compute(), plain)
    xr.testing.assert_identical(client.compute(lazy).result(), plain)


def test_a_lazy_frame_computes_only_its_shard_from_only_its_chunks():
    read = []

    def noted(block, block_id=None):
        read.append(block_id[0])
        return block

    frames = xr.DataArray(FRAMES, dims=("frame", "y", "x", "rgb")).chunk(frame=20)
    frames = frames.copy(data=frames.data.map_blocks(noted, meta=FRAMES[:0]))
    lazy = saliflow.saliency(frames, Trail, compute=False)
    assert not read
    assert np.array_equal(lazy[70].values, saliflow.saliency(FRAMES, Trail)[70])
    assert sorted(read) == [2, 3, 4, 5, 6]


def test_a_dask_array_gives_the_maps_of_its_values_on_a_cluster(clip, client):
    frames = saliflow.open_video(clip, chunk=50)[::2, :, 8:40]
    expected = saliflow.saliency(frames.compute(), "sdmd")
    assert saliflow.saliency(frames, "sdmd", client=client).equals(expected)
    assert client.compute(saliflow.saliency(frames, "sdmd", compute=False)).result().equals(expected)


def test_lazy_frames_of_a_video_that_has_changed_are_refused(clip):
    frames = saliflow.open_video(clip)
    encode(clip, FRAMES[::-1])
    with pytest.raises(saliflow.SaliflowError, match="has changed"):
        frames.compute()


def test_methods_maps_lie_on_one_grid(clip, tmp_path):
    saliflow.run(clip, tmp_path / "out", ["sdmd", Trail])
    maps = saliflow.open_results(tmp_path / "out").maps("clip")
    assert maps.chunks and maps.sizes == {"variant": 2, "frame": 200, "y": 48, "x": 64}
    assert np.array_equal(maps.sel(variant="sdmd"), saliflow.saliency(clip, "sdmd"))
    assert (maps[0].astype(int) - maps[1]).shape == (200, 48, 64)
    assert pickle.loads(pickle.dumps(maps)).equals(maps)
    with pytest.raises(KeyError, match="Did you mean 'clip'"):
        saliflow.open_results(tmp_path / "out").maps("clp")


def test_results_can_be_saved_as_netcdf(clip, tmp_path):
    result = saliflow.run(clip, tmp_path / "out", "auto")["clip", "auto"]
    scores = saliflow.evaluate(write_plain(tmp_path / "labelled"), tmp_path / "scores", "center")
    assert json.loads(result.parameters)["causal"] is False
    for at, each in enumerate([result, scores, saliflow.saliency(clip).to_dataset()]):
        each.to_netcdf(tmp_path / f"{at}.nc", engine="h5netcdf")
        with xr.open_dataset(tmp_path / f"{at}.nc", engine="h5netcdf", decode_timedelta=False) as saved:
            assert saved.equals(each)


@pytest.mark.parametrize("damaged", [False, True])
def test_idle_workers_decode_for_the_only_shard_of_a_large_video(tmp_path, client, damaged):
    second = encode(tmp_path / "second.mp4", scene(25, (720, 1280), noise=0)[0], preset="ultrafast")
    video, decoders = concatenate(tmp_path / "a.mp4", [second] * 24), []
    if damaged:
        data = bytearray(video.read_bytes())
        data[len(data) * 3 // 5 : len(data) * 3 // 5 + 4000] = bytes(4000)
        video.write_bytes(data)

    class Decoders(SchedulerPlugin):
        def transition(self, key, start, finish, *_, worker=None, **__):
            if finish == "memory" and key.startswith("decode-"):
                decoders.append(worker)

    client.cluster.scheduler.add_plugin(Decoders(), name="decoders")
    with pytest.warns(match="damaged") if damaged else nullcontext():
        (spread,) = saliflow.run(video, tmp_path / "cluster", "sdmd", client).values()
        (alone,) = saliflow.run(video, tmp_path / "thread", "sdmd", workers=1).values()
    client.cluster.scheduler.remove_plugin("decoders")
    assert len(set(decoders)) == 2
    xr.testing.assert_equal(spread, alone)
