"""`pulsegate doctor`"""

import click

from pulsegate.cli import options


@click.command("doctor")
@options.backend
def run_doctor(backend: str | None) -> None:
    """Check the set-up, and run test vectors through each backend.

    It fails if any backend gives a wrong result, or if the one named by --backend cannot be used.
    """
    from pulsegate.doctor import examine

    failed = []
    for finding in examine(backend):
        click.echo(finding)
        if finding.verdict == "FAILED":
            failed.append(finding.component)
    if failed:
        raise click.ClickException(f"failed: {', '.join(failed)}")
