"""Counting frames across tasks, and showing the count."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager


class Progress:
    """Frames done and expected. The total is extrapolated from the jobs that have been looked at so far."""

    def __init__(self) -> None:
        self.done = 0
        self.jobs = 0
        self.finished_jobs = 0
        self._expected = 0
        self._sized: set[int] = set()
        self._lock = threading.Lock()

    def count(self, job: int, done: int, expected: int) -> None:
        with self._lock:
            self.done += done
            self._expected += expected
            if expected:
                self._sized.add(job)

    def finish(self, job: int) -> None:
        with self._lock:
            self._sized.discard(job)
            self.finished_jobs += 1

    @property
    def total(self) -> int | None:
        seen = self.finished_jobs + len(self._sized)
        return (
            max(self.done, self._expected * max(self.jobs, seen) // seen) if seen and self._expected else None
        )


@contextmanager
def progress_bar(progress: Progress) -> Iterator[None]:
    """Show frames a second and the time left on standard error, if that is a terminal or a notebook."""
    from rich.console import Console
    from rich.progress import BarColumn, TextColumn, TimeRemainingColumn
    from rich.progress import Progress as Bar

    console = Console(stderr=True)
    if not (console.is_terminal or console.is_jupyter):
        yield
        return
    columns = (BarColumn(), TextColumn("{task.description}"), TimeRemainingColumn(), TextColumn("left"))
    stopped = threading.Event()
    with Bar(*columns, console=console, transient=True, auto_refresh=False, redirect_stdout=False) as bar:
        row = bar.add_task("starting", total=None)

        def draw() -> None:
            while not stopped.wait(0.2):
                jobs = f"{progress.finished_jobs}/{progress.jobs} done, " if progress.jobs > 1 else ""
                text = f"{jobs}{progress.done:,} frames, {bar.tasks[0].speed or 0:,.0f} frames/s,"
                bar.update(row, description=text, completed=progress.done, total=progress.total, refresh=True)

        drawer = threading.Thread(target=draw, daemon=True)
        drawer.start()
        try:
            yield
        finally:
            stopped.set()
            drawer.join()
