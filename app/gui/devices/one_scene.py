"""The window as a campaign's attendant."""

from collections.abc import Callable
from pathlib import Path

from ....acquisition.campaign import Attendant, Call, Doubt
from ....acquisition.campaign.attendant import Answer, Ruling
from ....storage.shot_list import RowState


class OneScene(Attendant):
    """Lets the campaign take the scene that the operator has set up, and no other.

    The three callbacks run on the campaign's thread. `ask` returns a ruling and its reason.
    """

    is_present = True

    def __init__(
        self,
        shown: Call | None,
        ask: Callable[[Doubt], tuple[Ruling, str]],
        on_row: Callable[[RowState, Path], object],
        on_capture: Callable[[Path], object],
    ) -> None:
        self._row_id = shown.state.row.id if shown else None
        self._ask, self._on_row, self._on_capture = ask, on_row, on_capture
        self._reason = ""
        self.has_taken = False
        self.last_call: Call | None = None
        """The request that ended the run."""

    def next_scene(self, call: Call) -> Answer:
        if self.has_taken or call.state.row.id != self._row_id:
            self.last_call = call
            return "stop"
        self.has_taken = True
        return "take"

    def judge(self, doubt: Doubt) -> Ruling:
        ruling, self._reason = self._ask(doubt)
        return ruling

    def reason(self, doubt: Doubt) -> str:
        return self._reason

    def on_row(self, state: RowState, path: Path) -> None:
        self._on_row(state, path)

    def on_capture(self, path: Path) -> None:
        self._on_capture(path)
