"""`speciesbridge app`."""

from pathlib import Path

import click

from speciesbridge.cli.options import declare_single_option

_DEFAULT_MAX_UPLOAD_MB = 4000


@click.command("app", short_help="Open the web app, which runs on this computer only.")
@declare_single_option(
    "--port", type=click.IntRange(0, 65535), metavar="N", help="Port on 127.0.0.1. Default: a free one."
)
@declare_single_option(
    "--data-directory",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="Where uploads and results are kept. Default: the user's data directory.",
)
@declare_single_option(
    "--max-upload-mb",
    type=click.IntRange(1),
    metavar="N",
    help=f"Size limit of one upload, in megabytes. Default: {_DEFAULT_MAX_UPLOAD_MB}.",
)
@click.option("--no-browser", is_flag=True, help="Print the address without opening a browser.")
def run_app_command(
    port: int | None, data_directory: Path | None, max_upload_mb: int | None, no_browser: bool
) -> None:
    """Load data, run analyses and read their reports in a browser.

    The app listens on 127.0.0.1 only, and needs the token in the address that it prints. Ctrl+C stops it.
    """
    import threading
    import webbrowser

    from speciesbridge.web.workspace import open_workspace

    def announce_url(url: str) -> None:
        click.echo(f"The app is at {url}\nIts data are in {workspace.directory}. Press Ctrl+C to stop it.")
        if not no_browser:
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    with open_workspace(data_directory) as workspace:
        from speciesbridge.web.server import serve_app  # slow, so an unusable directory is reported first

        serve_app(workspace, port, (max_upload_mb or _DEFAULT_MAX_UPLOAD_MB) * 10**6, announce_url)
