"""The command line. Each command imports what it needs, so that ``--help`` answers at once."""

from pathlib import Path
from typing import Any

import click

from cocluster.errors import InputError

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, invoke_without_command=True)
@click.version_option(package_name="cocluster")
@click.pass_context
def main(ctx: click.Context) -> None:
    """Exploratory co-clustering of tensors. Without a command, serve the dashboard."""
    if ctx.invoked_subcommand is None:
        ctx.invoke(serve)


@main.command()
@click.argument("file", type=_FILE, required=False)
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), help="The port; 0 takes a free one.  [default: 8050]")
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
def serve(file: Path | None, no_browser: bool, **given: Any) -> None:
    """Serve the dashboard, opening FILE analysed if one is given."""
    from cocluster import server
    from cocluster.config import Config

    server.serve(Config(**{name: value for name, value in given.items() if value is not None}), file, not no_browser)
