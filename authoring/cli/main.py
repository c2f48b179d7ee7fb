"""The `trigmine` command: its table of commands, and the one place where failures are reported."""

import atexit
import gc
import importlib
import io
import keyword
import os
import sys
from typing import Any, NoReturn

import click

from miner.errors import TrigmineError, did_you_mean

# The summaries are here so that `--help` imports no command.
SECTIONS = {
    "The loop: see, decide, improve": {
        "gaps": "See which requests are misrouted, and what no test covers.",
        "triage": "Say where likely misroutes belong, one key each.",
        "suggest": "Pick one skill's real phrases as trigger tests.",
        "topics": "See what people keep asking that no skill takes.",
        "improve": "Write a description, and know it is better before you save it.",
        "impact": "Find out whether a change that you made is better.",
        "check": "Run the tests; fail only for what got worse.",
        "accuracy": "Label a random sample, and get the router's error rate.",
    },
    "Get started": {
        "demo": "Walk through the loop on synthetic samples.",
        "logs": "Show what was read from the logs, and what was left out.",
        "completion": "Print the Tab completion script for bash, zsh or fish.",
    },
    "Fixtures": {
        "init": "Start a fixture for a skill that has none.",
        "add": "Add one phrase to a fixture, without prompts.",
        "lint": "Check fixtures and skills; --fix repairs their layout.",
        "test": "Run fixtures against a router, or against the logs.",
        "import": "Review the report's marks, or a trigger set, into fixtures.",
        "export": "Write fixtures as trigger sets, or as promptfoo tests.",
        "settle": "Finish a merge: fixtures, decisions and the baseline.",
        "scrub": "Remove text that nobody confirmed from .trigmine/.",
    },
    "What a skill does once it fires": {
        "scenario": "Run multi-turn scenarios against an agent.",
        "compare": "Run a skill's scenarios with and without it.",
        "trust": "Record audit verdicts, and show each skill's pass rate.",
        "temper": "Grow, review, check and export a skill's decision trees.",
    },
}
COMMANDS = [name for section in SECTIONS.values() for name in section]

UNUSABLE_INPUT = 2
INTERRUPTED = 130
BROKEN_PIPE = 141  # the status that a shell reports for a program killed by SIGPIPE
# At Python's default of 700, a tenth of a warm run goes to garbage collection of imported modules.
_OBJECTS_BETWEEN_COLLECTIONS = 200_000


class _Trigmine(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return COMMANDS

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        name = f"{cmd_name}_" if keyword.iskeyword(cmd_name) else cmd_name
        module = importlib.import_module(f"authoring.cli.{name}")
        command: click.Command = getattr(module, name)
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in COMMANDS and not ctx.resilient_parsing:
            hint = did_you_mean(args[0], COMMANDS, most=1) or f"Use {', '.join(COMMANDS)}."
            ctx.fail(f"No such command {args[0]!r}. {hint.strip()}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for title, commands in SECTIONS.items():
            with formatter.section(title):
                formatter.write_dl([(name.ljust(width), text) for name, text in commands.items()])

    def invoke(self, ctx: click.Context) -> Any:
        _escape_unencodable_output()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        atexit.register(gc.freeze)  # skips the final collection; exiting frees the memory anyway
        try:
            try:
                return super().invoke(ctx)
            finally:
                sys.stdout.flush()  # a full disk or a closed pipe shows here, not at exit
        except TrigmineError as error:
            fail(str(error))
        except (KeyboardInterrupt, click.Abort):
            click.echo("\nInterrupted.", err=True)
            sys.exit(INTERRUPTED)
        except BrokenPipeError:
            _drop_unwritten_output()
            sys.exit(BROKEN_PIPE)
        except OSError as error:
            _drop_unwritten_output()
            where = f"{error.filename}: " if error.filename else ""
            fail(
                f"{where}{error.strerror or error}. "
                "Check the path, its permissions and the free disk space, then try again."
            )
        except SystemExit as stop:
            # rich exits with 1 on a closed pipe, but for trigmine 1 means that a check failed.
            if isinstance(stop.__context__, BrokenPipeError):
                sys.exit(BROKEN_PIPE)
            raise


def fail(message: str) -> NoReturn:
    from authoring.wording import visible

    lines = "\n".join(map(visible, message.split("\n")))
    click.echo(f"{click.style('error:', bold=True)} {lines}", err=True)
    sys.exit(UNUSABLE_INPUT)


def _escape_unencodable_output() -> None:
    """A phrase that the terminal's encoding cannot hold is escaped instead of ending the run."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")


def _drop_unwritten_output() -> None:
    """Discard output that cannot be written, or Python would report the failure again at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


@click.group(
    "trigmine",
    cls=_Trigmine,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog="New here? Run `trigmine demo`. For options: `trigmine COMMAND --help`.",
)
@click.version_option(package_name="trigmine", message="trigmine %(version)s")
def main() -> None:
    """Find the requests that reach the wrong skill, make them tests, and prove the fix."""
