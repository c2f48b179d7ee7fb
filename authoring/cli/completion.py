"""`trigmine completion`: Tab completion for a shell."""

import click
from click.shell_completion import get_completion_class

_COMPLETE_VARIABLE = "_TRIGMINE_COMPLETE"  # the environment variable that click checks


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(context: click.Context, shell: str) -> None:
    """Print the script that completes commands, options and skill names in a shell.

    \b
    bash, in ~/.bashrc:    eval "$(trigmine completion bash)"
    zsh, in ~/.zshrc:      eval "$(trigmine completion zsh)"
    fish, in config.fish:  trigmine completion fish | source
    """
    completer = get_completion_class(shell)
    assert completer
    click.echo(completer(context.find_root().command, {}, "trigmine", _COMPLETE_VARIABLE).source())
