"""The command line: options and printing, no logic. Each command imports its libraries when it runs."""

import errno
import logging
import signal
import sys
import tempfile
import threading
from functools import partial
from typing import Any

import click

from speciesbridge import __version__
from speciesbridge.cli.app import run_app_command
from speciesbridge.cli.compare import run_compare_command
from speciesbridge.cli.demo import run_demo_command
from speciesbridge.cli.inspect import run_inspect_command
from speciesbridge.cli.process import configure_process
from speciesbridge.cli.signature import run_signature_command
from speciesbridge.cli.study import run_study_command
from speciesbridge.cli.translate import run_translate_command
from speciesbridge.cli.treatment import run_treatment_command
from speciesbridge.errors import InputError
from speciesbridge.hints import format_flags, format_message


class _InputException(click.ClickException):
    exit_code = 2


# These end with `print_result`, which prints the loading notes after the findings.
_RESULT_COMMANDS = ("translate", "compare", "treatment", "demo")


class _Terminated(KeyboardInterrupt):
    """Raised on SIGTERM, which then removes temporary files as Ctrl+C does."""


def _raise_terminated(*_: object) -> None:
    raise _Terminated


class _ErrorHandlingGroup(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        if not set(ctx.args) & set(ctx.help_option_names):  # help loads no NumPy
            configure_process()
        if threading.current_thread() is threading.main_thread():  # no other may set a signal handler
            ctx.call_on_close(partial(signal.signal, signal.SIGTERM, signal.getsignal(signal.SIGTERM)))
            signal.signal(signal.SIGTERM, _raise_terminated)
        try:
            return super().invoke(ctx)
        except InputError as error:
            raise _InputException(format_message(error.message, format_flags)) from error
        except BrokenPipeError:
            raise  # click ends quietly on this one
        except OSError as error:
            location = f": {error.filename2 or error.filename}" if error.filename else ""
            if not location and error.errno in (errno.ENOSPC, errno.EDQUOT):
                location = (
                    f", in the output directory or in {tempfile.gettempdir()}, which TMPDIR can replace."
                )
            raise _InputException(f"{error.strerror or error}{location}") from error
        except MemoryError as error:
            raise _InputException(
                "Out of memory. Use fewer samples, or a machine with more memory."
            ) from error
        except _Terminated:
            click.echo("\nTerminated by SIGTERM.", err=True)
            sys.exit(128 + signal.SIGTERM)
        except KeyboardInterrupt:
            click.echo("\nInterrupted.", err=True)
            sys.exit(128 + signal.SIGINT)


class _StderrHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        context = click.get_current_context(silent=True)
        is_printed_last = context is not None and context.info_name in _RESULT_COMMANDS
        if not (is_printed_last and hasattr(record, "is_loading_note")):
            click.echo(record.getMessage(), err=True)


@click.group(
    cls=_ErrorHandlingGroup,
    commands=[
        run_app_command,
        run_compare_command,
        run_demo_command,
        run_inspect_command,
        run_signature_command,
        run_study_command,
        run_translate_command,
        run_treatment_command,
    ],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)
@click.version_option(__version__)
def main() -> None:
    """Carry animal gene expression results over to humans.

    From a labelled animal experiment (the source) and unlabelled human samples (the target), infer which
    humans are cases, then their disease genes and pathways, and say whether to believe them.

    Start with `speciesbridge demo`. An unsupported verdict is a result (status 0); bad input gives status 2.
    """
    logger = logging.getLogger("speciesbridge")
    logger.handlers = [_StderrHandler()]
    logger.setLevel(logging.INFO)
