"""A whole evaluation: every video's job, then the record, the comparison and the output files."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import xarray as xr
from upath import UPath

from saliflow.cluster.execute import execute
from saliflow.cluster.pool import Pool
from saliflow.cluster.tasks import Job, result_of, task
from saliflow.core.keys import versions
from saliflow.core.video import Floats
from saliflow.stores.datasets.gaze import Gaze
from saliflow.stores.files import locate, put, read_if_present
from saliflow.stores.sources.source import Source
from saliflow.workflows.evaluation.history.pinning import pinned_run
from saliflow.workflows.evaluation.history.regression import compare
from saliflow.workflows.evaluation.jobs import FRAMES, INGEST, VideoJob
from saliflow.workflows.evaluation.plan import Trial
from saliflow.workflows.evaluation.request import Request
from saliflow.workflows.evaluation.results.board import Board
from saliflow.workflows.evaluation.results.outputs import has_report, require_own_files, write_outputs
from saliflow.workflows.evaluation.results.record import RUNS, Run, Table, VideoRecord, new_id, save_run
from saliflow.workflows.evaluation.truth import gaze_sample
from saliflow.workflows.run import require_room_for_all
from saliflow.workflows.site import Site, open_site


@dataclass(frozen=True)
class Evaluation:
    out: UPath
    run: Run
    boards: list[Board]
    scores: xr.Dataset
    report: UPath | None


def run_evaluation(
    request: Request, trials: Sequence[Trial], pool: Pool, *, recompute: bool = False
) -> Evaluation:
    out = locate(str(request.out))
    sources = [source for trial in trials for source in trial.sources]
    folders = {each.source for trial in trials for each in trial.entrants if isinstance(each.source, UPath)}
    samples = {folder: sample_of(folder) for folder in folders if pool.remote}
    with open_site(out, [*sources, *samples.values()], pool) as site:
        pinned = pinned_run(out)
        require_own_files(out)
        require_room_for_all(site, sources, [INGEST], FRAMES)
        client_maps = frozenset(folder for folder, sample in samples.items() if site.on_client(sample))
        tables = list(score_trials(trials, site, load_salts(out, trials, renew=recompute), client_maps))
    title = request.title or f"Evaluation on {', '.join(dict.fromkeys(trial.name for trial in trials))}"
    run = Run(id=new_id(), title=title, tables=tables, versions=versions(), frame_tests=request.frame_tests)
    if pinned:
        run.verdict, run.regressions, run.unchecked = compare(run, pinned, request.tolerance)
    boards = [Board(out, table) for table in tables]
    save_run(out, run)
    scores, report = write_outputs(out, run, boards), None
    if request.report or has_report(out):
        from saliflow.workflows.report.page import write_report

        report = write_report(out, run_id=run.id)
    return Evaluation(out, run, boards, scores, report)


def score_trials(
    trials: Sequence[Trial], site: Site, salts: dict[str, str], client_maps: frozenset[UPath]
) -> Iterator[Table]:
    gaze = [gaze_samples(trial, site) for trial in trials]

    def jobs() -> Iterator[Job[list[VideoRecord]]]:
        for trial, samples in zip(trials, gaze, strict=True):
            for video, source in zip(trial.videos, trial.sources, strict=True):
                others = [each for labels, each in samples.items() if labels != video.labels["gaze"]]
                elsewhere, salt = np.vstack([np.empty((0, 3)), *others]), salts.get(str(video.path), "")
                yield VideoJob(trial, video, source, site, elsewhere, salt, client_maps).run()

    outcomes = execute(jobs(), site.pool, count=sum(len(trial.videos) for trial in trials))
    records = iter([outcome.result() for outcome in sorted(outcomes, key=lambda outcome: outcome.index)])
    for trial in trials:
        yield from tables_of(trial, [next(records) for _ in trial.videos])


def sample_of(folder: UPath) -> Source:
    """One file of a folder of maps, by which to tell whether workers can read it."""
    found = (f"{place}/{names[0]}" for place, _, names in folder.fs.walk(folder.path) if names)
    return Source(str(folder / next(found, folder.path).removeprefix(folder.path).lstrip("/")), folder.name)


def load_salts(out: UPath, trials: Sequence[Trial], *, renew: bool) -> dict[str, str]:
    """What each video's keys are salted with. Kept, so that later runs go on from recomputed results."""
    path = out / RUNS / "recomputed"
    salts = json.loads(read_if_present(path) or "{}")
    if renew:
        salts |= dict.fromkeys((str(video.path) for trial in trials for video in trial.videos), new_id())
        put(path, json.dumps(salts).encode())
    return salts


def gaze_samples(trial: Trial, site: Site) -> dict[Gaze, Floats]:
    """From the whole data set, so that a video's shuffled AUC does not depend on the selection."""
    if not any(protocol.shuffles for protocol in trial.protocols):
        return {}
    on_client = any(map(site.on_client, trial.sources))
    pairs = [(video.labels["gaze"], video) for video in trial.dataset.videos]
    every = [
        (gaze, video)
        for gaze, video in [*pairs, *((each, None) for each in trial.dataset.spare)]
        if isinstance(gaze, Gaze)
    ]
    jobs = (
        result_of(task(gaze_sample, gaze, video, len(every), on_client=on_client)) for gaze, video in every
    )
    # A file that cannot be read fails its own video, in its turn.
    samples = {
        outcome.index: outcome.result()
        for outcome in execute(jobs, site.pool, count=len(every))
        if not outcome.error
    }
    return {every[at][0]: samples[at] for at in sorted(samples, key=lambda at: str(every[at][0].path))}


def tables_of(trial: Trial, records: list[list[VideoRecord]]) -> Iterator[Table]:
    for at, protocol in enumerate(trial.protocols):
        yield Table(
            dataset=trial.name,
            protocol=protocol,
            methods=[entrant.record() for entrant in trial.entrants],
            videos=[each[at] for each in records],
            quotes=trial.quotes,
            notes=trial.notes,
        )
