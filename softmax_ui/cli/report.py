"""What `softmax-lab train` prints besides the report's text: notes on the data, and JSON."""

import json
from dataclasses import asdict

from softmax_core.data.dataset import Dataset
from softmax_core.reporting import Report


def all_notes(dataset: Dataset) -> list[str]:
    """With the schema, which the app shows as a table."""
    if not (dataset.encoder and dataset.encoder.schema):
        return list(dataset.notes)
    from softmax_core.data.tables import schema_notes

    return [*dataset.notes, *schema_notes(dataset.encoder.schema)]


def as_json(report: Report, dataset: Dataset) -> str:
    result = report.run
    summary = {
        "data": result.data,
        "status": result.status,
        "unstable": result.unstable,
        "warning": result.warning,
        "config": asdict(result.config),
        "classes": result.classes,
        "n_train": result.n_train,
        "n_test": result.n_test,
        "history": result.epochs,
        "seconds": result.seconds,
        "schema": dataset.encoder and dataset.encoder.to_json().get("schema"),
        "notes": [*all_notes(dataset), *report.notes],
        "warnings": dataset.warnings,
        **report.to_json(),
    }
    return json.dumps(summary, indent=2)
