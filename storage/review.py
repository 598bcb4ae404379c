"""What the operator decided about a capture, kept beside it since the capture never changes."""

from typing import Any, Literal

from pydantic import Field

from ..core.capture import SceneDescription
from ..core.errors import InputError
from ..core.model import Model
from .records import load_record, save_record
from .sharing import taking_turns
from .shot_file import AnyCapture
from .side_files import gather_side_files, review_path_for

Decision = Literal["unreviewed", "kept", "rejected"]


class Review(Model):
    capture_id: str
    decision: Decision = "unreviewed"
    reason: str = Field(default="", max_length=2000)
    scene: SceneDescription
    """The description in force: the capture's own, unless it was corrected later."""


def read_review(capture: AnyCapture) -> Review:
    """A capture's review. One left by an earlier capture of the same name is ignored."""
    path, header = review_path_for(capture.path), capture.header
    if path.exists() and (review := load_record(path, Review)).capture_id == header.capture_id:
        return review
    return Review(capture_id=header.capture_id, scene=header.scene)


def write_review(capture: AnyCapture, review: Review) -> None:
    save_record(review_path_for(capture.path), review)


def change_review(capture: AnyCapture, **changes: Any) -> tuple[Review, Review]:
    """Change a review, and return it before and after. `scene` is a dict of changed fields."""
    gather_side_files(capture.path)
    with taking_turns(capture.path.parent):
        before = read_review(capture)
        scene = dict(before.scene) | dict(changes.get("scene", {}))
        after = Review.checked(dict(before) | changes | {"scene": scene}, "The review")
        write_review(capture, after)
    return before, after


def undo_review(capture: AnyCapture, before: Review, after: Review) -> None:
    with taking_turns(capture.path.parent):
        if read_review(capture) != after:
            raise InputError(
                f"The review of {capture.path.stem} has since been changed elsewhere.",
                "Nothing was undone. Change the review itself.",
            )
        write_review(capture, before)
