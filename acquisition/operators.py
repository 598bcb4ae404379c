"""Passing a procedure's requests to a lab's device, a person or the bench's own operator."""

from collections.abc import Callable

import numpy as np

from ..core import remedies
from ..core.capture import SceneDescription
from ..core.control import RunControl
from ..core.errors import CancelledError, InputError
from ..core.operator import Operator, PolarizerAction, StandIn, Target
from .hooks import Hooks, Prompt


class Person(Operator):
    """The operator who is reached through `Hooks.ask`."""

    moves_polarizer = True

    def __init__(self, ask: Callable[[Prompt], bool]) -> None:
        self._ask = ask

    def move_polarizer(self, action: PolarizerAction, complaint: str, control: RunControl) -> bool:
        return self._ask(Prompt(action, complaint))


class Operators:
    """Everybody who attends a procedure: `hooks.operator`, the bench's `own`, and the person.

    The first of them who can moves the polarizer. All are told of scenes, targets and sweeps.
    """

    def __init__(self, own: Operator, hooks: Hooks) -> None:
        self._hooks = hooks
        person = Person(hooks.ask) if hooks.ask else None
        rest = (person, own) if isinstance(own, StandIn) else (own, person)
        self._all = [one for one in (hooks.operator, *rest) if one]
        self._mover = next((one for one in self._all if one.moves_polarizer), Operator())

    def require_polarizer_mover(self, purpose: str, alternative: str = "") -> None:
        """Refuse a procedure before it starts if nobody could move the polarizer during it."""
        if not self._mover.moves_polarizer:
            raise InputError(
                f"{purpose} needs someone to move the polarizer.",
                f"{remedies.GIVE_OPERATOR} {alternative}".strip(),
            )

    def move_polarizer(self, action: PolarizerAction, complaint: str = "") -> bool:
        """Return False if the step is skipped, or if nobody can do it."""
        return self._mover.move_polarizer(action, complaint, self._hooks.control)

    @property
    def is_automatic(self) -> bool:
        """Whether a device moves the polarizer, and so can be sent for it at no cost."""
        return self._mover.moves_polarizer and not isinstance(self._mover, Person)

    @property
    def has_changer(self) -> bool:
        """Whether a lab's device moves the polarizer, and not one that stands in for a person."""
        return self.is_automatic and not isinstance(self._mover, StandIn)

    def fit_polarizer_if_automatic(self) -> None:
        """A person is spared this: they are asked only if the image shows no polarizer."""
        if self.is_automatic:
            self.move_polarizer("fit")

    def set_scene(self, scene: SceneDescription | None) -> None:
        for operator in self._all:
            operator.set_scene(scene or SceneDescription(), self._hooks.control)

    def show(self, target: Target) -> None:
        """Have a target put up. A person learns of it from `request` or from the progress."""
        for operator in self._all:
            operator.show(target, self._hooks.control)

    def request(self, instruction: str, handles: tuple[np.ndarray, ...] = ()) -> None:
        """Wait until the person, if there is one, has followed `instruction`; a refusal stops."""
        if not self.offer(instruction, handles):
            raise CancelledError

    def offer(self, instruction: str, handles: tuple[np.ndarray, ...] = ()) -> bool:
        """Like `request`, for a step that may be skipped; False if the person does so."""
        ask = self._hooks.ask
        return not ask or ask(Prompt("do", instruction=instruction, handles=handles))

    def begin_sweep(self, frames_done: int, frames_planned: int) -> None:
        for operator in self._all:
            operator.begin_sweep(frames_done, frames_planned)
