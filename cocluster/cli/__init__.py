"""The command line. Each command imports what it needs, so that ``--help`` answers at once."""

import io
import sys
from pathlib import Path
from typing import Any

import click

from cocluster.cli import flags
from cocluster.errors import InputError


class _Commands(click.Group):
    def main(self, *args: Any, **kwargs: Any) -> Any:
        # Windows writes redirected output in a code page, which lacks most letters. Standard error already escapes.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")
        return super().main(*args, **kwargs)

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
@click.argument("file", type=flags.SOURCE, required=False)
@click.option("--host", help="The address to listen on.  [default: 127.0.0.1]")
@click.option("--port", type=click.IntRange(0, 65535), help="The port; 0 takes a free one.  [default: 8050]")
@click.option("--url", help="The address at which people reach it through a proxy, with any path prefix.")
@click.option("--public", is_flag=True, default=None, help="Ask for no token, and take no uploads.")
@click.option("--no-browser", is_flag=True, help="Do not open a browser.")
def serve(file: Path | None, no_browser: bool, **given: Any) -> None:
    """Serve the dashboard, opening FILE analysed if one is given."""
    from cocluster.data.formats import is_store
    from cocluster.hosting import server
    from cocluster.hosting.config import Config

    if file and file.is_dir() and not is_store(file):
        raise InputError(f"{file.name} is a directory, and no Zarr store. Zip it, or drop its files on the page.")
    server.serve(Config.of(**flags.given_for(Config, given)), file, not no_browser)


@main.command()
def worker() -> None:
    """Take jobs from Redis. It needs the server's COCLUSTER_REDIS_URL and COCLUSTER_HOME."""
    from cocluster.hosting import logs
    from cocluster.hosting.config import Config
    from cocluster.hosting.jobs.remote import Remote

    logs.start()
    Remote(Config.of()).work()


@main.command()
@click.argument("file", type=flags.SOURCE)
@flags.reading
@flags.preparation
def inspect(file: Path, **given: Any) -> None:
    """Show how FILE is understood."""
    from cocluster.cli import batch

    batch.inspect(file, given)


@main.command()
@click.argument("file", type=flags.SOURCE)
@click.option("--out", required=True, type=click.Path(file_okay=False, path_type=Path), help="The folder to write.")
@click.option("--settings", type=flags.FILE, help="An exported settings.json. Other flags override it.")
@click.option("--gene-sets", type=flags.FILE, help="A GMT file, for enrichment in the report.")
@click.option("--images/--no-images", default=True, help="Write each figure as SVG and PNG.  [default: images]")
@flags.reading
@flags.preparation
@flags.fit
@flags.lines
@flags.paper
@flags.studies
def run(file: Path, out: Path, images: bool, **given: Any) -> None:
    """Co-cluster FILE, a data file or a .cocluster bundle, and write the results."""
    from cocluster.cli import batch

    batch.run(file, out, images, given)
