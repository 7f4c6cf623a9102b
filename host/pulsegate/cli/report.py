"""`pulsegate report`."""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING

import click

from pulsegate.cli import options
from pulsegate.cli.outputs import OutputKind, check_output, protect_complete_outputs

if TYPE_CHECKING:
    from pulsegate.readers.options import ReadOptions


@click.command("report")
@click.argument("source", metavar="RECORDING|DATASET")
@click.option("-o", "--output", type=click.Path(path_type=Path), required=True, metavar="FILE", help="The HTML file.")
@options.overwrite
@options.by
@options.model
@options.backend
@options.rest
@options.personalize
@options.step
@click.option(
    "--labels",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Compare the states with these.  [default: labels.csv beside the recording, if there is one]",
)
@options.add_read_options
def run_report(
    source: str,
    output: Path,
    overwrite: bool,
    by: tuple[str, ...],
    model: str,
    backend: str | None,
    rest: options.Rest | None,
    personalize: str | None,
    step_s: int,
    labels: Path | None,
    read_options: ReadOptions,
) -> None:
    """Show a recording and its states, or a whole study, in one HTML file. RECORDING may be `demo`."""
    from pulsegate.core.errors import PulsegateError, PulsegateWarning, issue_warning
    from pulsegate.core.files import write_atomically
    from pulsegate.models.model import load_model
    from pulsegate.prediction import predict
    from pulsegate.report.formatting import get_file_name, remove_directories
    from pulsegate.report.page import Report
    from pulsegate.report.source import read_labelled_recording
    from pulsegate.report.study_page import render_study_page
    from pulsegate.report.study_source import has_study_labels, is_public_dataset
    from pulsegate.signals.timestamps import find_zone
    from pulsegate.summary import open_summary
    from pulsegate.web.source import DEMO

    if output.suffix.lower() not in (".html", ".htm"):
        raise PulsegateError(f"--output {output}: a report is a web page, so its name must end in .html")
    check_output(output, OutputKind.REPORT, overwrite, [source, model, labels, personalize])
    loaded_model, labelled = load_model(model), None
    # The report's reader should see the warnings too.
    with warnings.catch_warnings(record=True) as caught:
        try:
            if not by and (labels or source == DEMO or not has_study_labels(Path(source))):
                labelled = read_labelled_recording(source, labels, rest, read_options)
        except PulsegateError:
            if labels or not is_public_dataset(Path(source), read_options):
                raise
        if labelled:
            rows = predict(labelled.recording, loaded_model, backend, labelled.rest, step_s, personalize, read_options)
            labels = labelled.labels_path
        elif labels or isinstance(rest, tuple):
            raise PulsegateError(f"{source} is a study, which takes --rest LABEL, and no --labels or --rest START:END")
        else:
            summary = open_summary(source, by or None, loaded_model, rest, step_s, personalize, backend, read_options)
            rows = summary.rows
    messages = [str(warning.message) for warning in caught if warning.category is PulsegateWarning]
    for message in messages:
        issue_warning(message)
    input_paths = [Path(path) for path in (source, model, labels, personalize) if path]
    messages = [remove_directories(message, input_paths) for message in messages]
    if labelled:
        reference = f", personalized on {get_file_name(Path(personalize))}" if personalize else ""
        html = Report(
            labelled.recording,
            rows,
            loaded_model.classes,
            step_s,
            model_name=Path(model).stem + reference,
            rest=labelled.rest,
            spans=labelled.spans,
            labels_name=get_file_name(labels) if labels else "the synthetic recording",
            warnings=messages,
            zone=find_zone(read_options.timezone),
        ).render_html()
    else:
        html = render_study_page(summary, Path(model).stem, messages)
    has_failures = not labelled and summary.dataset.has_failures
    with (
        protect_complete_outputs() as choose_destination,
        write_atomically(choose_destination(output, has_failures)) as file,
    ):
        file.write(html)
