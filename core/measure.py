"""A measured value with its limits, from which a check is judged and its picture is drawn."""

from typing import Literal

from pydantic import ConfigDict

from .checks import Check
from .model import Model


class Measure(Model):
    """A value that is right from `low` to `high`. One that is not a number has failed.

    >>> error = Measure(name="Error", value=1.5, high=1, warns_within=(0, 2.5), unit="px")
    >>> error.status, error.text(error.value)
    ('warn', '1.5 px')
    """

    model_config = ConfigDict(allow_inf_nan=True)

    name: str
    value: float
    low: float | None = None
    high: float | None = None
    warns_within: tuple[float, float] | None = None
    """A wider range, within which a value past its limits only warns."""
    unit: str = ""
    """With `%`, the values are shares of 1, and are shown as percentages."""

    @classmethod
    def around(
        cls, name: str, value: float, reach: float, unit: str, centre: float = 0
    ) -> "Measure":
        """A value that may lie `reach` to either side of `centre`."""
        return cls(name=name, value=value, low=centre - reach, high=centre + reach, unit=unit)

    @property
    def limits(self) -> list[float]:
        return [limit for limit in (self.low, self.high) if limit is not None]

    @property
    def holds(self) -> bool:
        is_above_low = self.low is None or self.value >= self.low
        return is_above_low and (self.high is None or self.value <= self.high)

    @property
    def status(self) -> Literal["ok", "warn", "fail"]:
        if self.holds:
            return "ok"
        wider = self.warns_within
        return "warn" if wider and wider[0] <= self.value <= wider[1] else "fail"

    def judged(self, detail: str, remedy: str) -> Check:
        """The check of this measure alone, under its name."""
        return Check.judged(self.name, self.holds, detail, remedy, self.status == "warn")

    def text(self, value: float, with_unit: bool = True) -> str:
        """A value of this measure's kind, to three figures."""
        shown = 100 * value if self.unit == "%" else value
        if abs(shown) < 0.01:  # no exponent, and no minus before a zero
            shown = round(shown, 4) + 0.0
        number = f"{shown:.0f}" if abs(shown) >= 100 else f"{shown:.3g}"
        if self.unit == "°":
            return f"{number}°"
        return f"{number} {self.unit}".strip() if with_unit else number
