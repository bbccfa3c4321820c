"""`saliflow demo`."""

import click

from saliflow.cli.options import Common, common_options
from saliflow.cli.output import print_json, say


@click.command()
@click.option("--out", "-o", default="saliflow-demo", show_default=True, help="An empty or new folder.")
@common_options
def demo(out: str, common: Common) -> None:
    """Try saliflow on a generated scene. Nothing is downloaded."""
    from saliflow.stores.files import locate
    from saliflow.workflows.demo import demo

    chatty = not (common.quiet or common.json)
    if chatty:
        say("Drawing a street, and scoring three methods on it. A first run also compiles the kernels.")
    with common.pool() as pool:
        made = demo(locate(out), pool)
    if common.json:
        print_json(made._asdict())
    elif chatty:
        say(
            f"The scene:         {made.video}\nWhat was found:    {made.overlay}\nOpen in a browser: {made.report}"
        )
