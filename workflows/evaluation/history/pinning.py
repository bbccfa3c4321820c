"""The accepted run that later ones are compared with."""

from upath import UPath

from saliflow.stores.files import read_if_present
from saliflow.stores.tables import write_text
from saliflow.workflows.evaluation.results.record import RUNS, Run, load_run


def pinned_id(out: UPath) -> str | None:
    return (read_if_present(out / RUNS / "pinned") or b"").decode().strip() or None


def pinned_run(out: UPath) -> Run | None:
    run_id = pinned_id(out)
    return load_run(out, run_id) if run_id else None


def pin(out: UPath, run_id: str | None = None) -> Run:
    """Accept a run, by default the latest."""
    run = load_run(out, run_id)
    write_text(out / RUNS / "pinned", run.id)
    return run
