"""A set's captures and their scenes, as a table for spreadsheets."""

from ..tables import csv_text
from .manifest import Manifest

TABLE_NAME = "captures.csv"
_COLUMNS = "capture_id", "path", "kind", "created_utc", "simulated", "verdict"


def capture_table(manifest: Manifest) -> bytes:
    """A row for each capture. It is made from the manifest, and so withholds what that does."""
    splits = {sample.capture_id: sample.split for sample in manifest.samples}
    scenes = [source.scene.texts() for source in manifest.captures]
    names = list({name: None for scene in scenes for name, text in scene.items() if text})
    is_derived = any(source.input_derived for source in manifest.captures)
    columns = (*_COLUMNS, "input_derived") if is_derived else _COLUMNS
    ours = *columns, "split"
    headings = [*ours, *(f"{name} (scene)" if name in ours else name for name in names)]
    rows = (
        [
            *(getattr(source, column) for column in columns),
            splits.get(source.capture_id),
            *map(scene.get, names),
        ]
        for source, scene in zip(manifest.captures, scenes, strict=True)
    )
    return csv_text([headings, *rows]).encode("utf-8-sig")
