"""Taking a command's options from a TOML file."""

from pathlib import Path
from typing import Any

import click

from saliflow.core.errors import SettingsError, unknown_name
from saliflow.core.toml import read_toml


def _load_config(context: click.Context, _: click.Parameter, path: Path | None) -> None:
    """Options by their long names: at the top for every command that has them, or in a table named for one."""
    if path is None:
        return
    commands = getattr(context.find_root().command, "commands", {})

    def options(command: click.Command) -> dict[str, click.Parameter]:
        names = {
            name[2:]: each
            for each in command.params
            for name in each.opts + each.secondary_opts
            if name[1] == "-"
        }
        return names | {f"{name}s": each for name, each in names.items() if each.multiple}

    def tidy(table: dict[str, Any]) -> dict[str, Any]:
        return {key.strip().lower().replace("_", "-"): value for key, value in table.items()}

    written, own = tidy(read_toml(path)), options(context.command)
    section = tidy(table) if isinstance(table := written.get(str(context.command.name)), dict) else {}
    anywhere = {name for command in commands.values() for name in options(command)}
    anywhere |= {name for name in commands if isinstance(written.get(name), dict)}
    if unknown := sorted(written.keys() - anywhere) + sorted(section.keys() - own.keys()):
        problems = (unknown_name("option", name, {*own, str(context.command.name)}) for name in unknown)
        raise SettingsError(f"{path}: " + "\n".join(problems))
    context.default_map = {}
    for key, value in (written | section).items():
        if key == "set" and isinstance(value, dict):
            context.meta["set"] = _dotted(value)
        elif option := own.get(key):
            value = not value if f"--{key}" in option.secondary_opts else value
            context.default_map[str(option.name)] = (
                [value] if option.multiple and isinstance(value, str) else value
            )


def _dotted(table: dict[str, Any]) -> dict[str, Any]:
    """TOML reads `sdmd.scale = 0.5` as a table within the table."""
    inner = {
        f"{owner}.{key}": each
        for owner, value in table.items()
        if isinstance(value, dict)
        for key, each in value.items()
    }
    return {key: value for key, value in table.items() if not isinstance(value, dict)} | inner


config_option = click.option(
    "--config",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="FILE.toml",
    is_eager=True,
    expose_value=False,
    callback=_load_config,
    help="Take options from a file. The command line wins.",
)
