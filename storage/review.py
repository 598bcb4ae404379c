"""What the operator decided about a capture, kept beside it since the capture never changes."""

from typing import Literal

from pydantic import Field

from ..core.capture import SceneDescription
from ..core.model import Model
from .capture_layout import beside
from .records import load_record, save_record
from .shot_file import AnyCapture

Decision = Literal["unreviewed", "kept", "rejected"]


class Review(Model):
    capture_id: str
    decision: Decision = "unreviewed"
    reason: str = Field(default="", max_length=2000)
    scene: SceneDescription
    """The description in force: the capture's own, unless it was corrected later."""


def read_review(capture: AnyCapture) -> Review:
    """One left over from another capture of the same name is ignored."""
    path, header = beside(capture.path, ".review.json"), capture.header
    if path.exists() and (review := load_record(path, Review)).capture_id == header.capture_id:
        return review
    return Review(capture_id=header.capture_id, scene=header.scene)


def write_review(capture: AnyCapture, review: Review) -> None:
    save_record(beside(capture.path, ".review.json"), review)
