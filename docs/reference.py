"""Prints the reference page from the help texts: `python docs/reference.py > docs/reference.md`."""

import inspect

import click

import saliflow
from saliflow.cli import saliflow as group

INTRODUCTION = """# Reference

Made from the help texts by `docs/reference.py`. `saliflow methods NAME` lists a method's parameters.

## Command line

| Exit status | Meaning |
|--:|---|
| 0 | All is well. |
| 1 | Some input failed, or could be read only in part. The rest finished. |
| 2 | An option, method or parameter is wrong. |
| 3 | The cluster or the storage failed. Finished work is kept. |
| 4 | A score fell below the [pinned run's](scheduled.md#the-pinned-run). |
| 130 | Stopped by Ctrl-C or SIGTERM. Finished work is kept. |

`--config FILE.toml` gives options by their long names: at the top for every command that has them, or in a table
named for one command. Paths in it are relative to the current folder.

```toml
workers = 4

[run]
method = ["auto", "sdmd"]
set = { "sdmd.scale" = 0.5 }
```

### Options of the commands that compute
"""


def option_table(options, context):
    records = filter(None, (each.get_help_record(context) for each in options))
    cells = ([" ".join(text.replace("|", r"\|").split()) for text in record] for record in records)
    return "\n".join(
        ["| Option | Meaning |", "|---|---|", *(f"| `{name}` | {meaning} |" for name, meaning in cells)]
    )


def commands():
    shared = group.commands["demo"].params[1:]
    yield option_table(shared, click.Context(group.commands["demo"]))
    for name, command in group.commands.items():
        context = click.Context(command, info_name=name)
        computes = "scheduler" in [each.name for each in command.params]
        own = [
            each for each in command.params if not (computes and each.name in [one.name for one in shared])
        ]
        yield f"\n### `saliflow {' '.join([name, *command.collect_usage_pieces(context)[1:]])}`\n"
        yield inspect.cleandoc(command.help) + "\n"
        yield option_table([each for each in own if isinstance(each, click.Option)], context)


def python_names():
    yield "\n## Python"
    for name in sorted(saliflow.__all__, key=lambda name: name[0].isupper()):
        value = getattr(saliflow, name)
        arguments = ""
        if inspect.isfunction(value):
            bare = [
                each.replace(annotation=each.empty) for each in inspect.signature(value).parameters.values()
            ]
            arguments = str(inspect.Signature(bare))
        yield f"\n### `saliflow.{name}{arguments}`\n\n{inspect.getdoc(value)}"


print(INTRODUCTION, *commands(), *python_names(), sep="\n")
