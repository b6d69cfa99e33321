"""The command that shows presets."""

import click

from vidssl.names import PRESETS, TASK_NAMES


@click.command()
@click.argument("name", type=click.Choice(PRESETS), required=False)
def presets(name: str | None) -> None:
    """List the presets, or print one as TOML to start your own from."""
    from vidssl.settings import load_settings, preset_text

    if name:
        # As bytes, so that a redirected copy is UTF-8 whatever the console uses.
        click.echo(preset_text(name).encode(), nl=False)
        return
    for preset in PRESETS:
        click.echo(f"{preset:14}{load_settings(preset, TASK_NAMES[0]).description}")
