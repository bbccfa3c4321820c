"""`saliflow render`."""

from typing import Any

import click

from saliflow.cli.options import Common, common_options
from saliflow.cli.output import Exit, complain, print_json, say
from saliflow.core.errors import SettingsError, unknown_name


@click.command()
@click.argument("results")
@click.option("--out", "-o", metavar="PATH", help="An .mp4 file or a folder.  [default: beside each store]")
@click.option(
    "--style",
    type=click.Choice(["overlay", "heat", "maps", "masks"], case_sensitive=False),
    default="overlay",
    show_default=True,
    help="overlay and heat make H.264 video; maps and masks, PNG files.",
)
@click.option("--video", "videos", multiple=True, help="Only this video. May be repeated.")
@click.option("--method", "-m", "methods", multiple=True, help="Only this method. May be repeated.")
@click.option("--variable", default="saliency", show_default=True, help="Draw a stage that the run kept.")
@click.option("--level", type=int, default=0, show_default=True, help="Of a variable that has levels.")
@click.option(
    "--threshold", type=int, default=128, show_default=True, help="The least value that a mask shows."
)
@click.option("--source", metavar="VIDEO", help="The video, if it has moved since the run.")
@click.option("--overwrite", is_flag=True, help="Replace files that are already at --out.")
@common_options
def render(
    results: str,
    out: str | None,
    videos: tuple[str, ...],
    methods: tuple[str, ...],
    overwrite: bool,
    common: Common,
    **drawing: Any,
) -> Exit:
    """Draw RESULTS, an output folder or one store, as video or PNG files."""
    from saliflow.cluster.execute import execute, explain
    from saliflow.cluster.tasks import result_of, task
    from saliflow.stores.files import locate
    from saliflow.stores.results import Results
    from saliflow.workflows.render import Rendering, render, targets

    how = Rendering.parse(drawing, "render")
    stores = {
        key: path
        for key, path in Results.find(locate(results)).paths.items()
        if key[1].partition("+")[0] != "frames"
    }
    for kind, wanted, names in (
        ("video", videos, lambda key: {key[0]}),
        ("method", methods, lambda key: {key[1], key[1].partition("+")[0]}),
    ):
        known = {name for key in stores for name in names(key)}
        for name in set(wanted) - known:
            raise SettingsError(unknown_name(kind, name, known))
        stores = {key: path for key, path in stores.items() if not wanted or names(key) & set(wanted)}
    if not stores:
        raise SettingsError(f"{results} holds frames but no maps. Run a method on it first")
    pairs = targets(stores, locate(out) if out else None, how, overwrite=overwrite)
    with common.pool() as pool:
        jobs = (result_of(task(render, store, target, how)) for store, target in pairs)
        outcomes = list(execute(jobs, pool, count=len(pairs)))
    written = [str(each.value) for each in outcomes if not each.error]
    failures = [explain(each.error, str(pairs[each.index][0])) for each in outcomes if each.error]
    if common.json:
        print_json({"written": written, "failures": failures})
    elif written and not common.quiet:
        say("\n".join(written))
    for failure in failures:
        complain(failure)
    return Exit.FAILED_INPUTS if failures else Exit.OK
