"""The self-test of the turntable and of a plug-in operator."""

from collections.abc import Iterator

from ...core.checks import Check
from ...core.control import NO_CONTROL, Clock
from ...core.errors import InputError
from ...core.settings import Settings
from ...drivers.driver import Confirm
from ...drivers.interfaces import Rotator
from ...drivers.registry import OPERATORS, TURNTABLES
from ..accessories import open_table
from ..bench import SimulatedWorld
from .selftest import failure, identity, opened_and_checked

VISITS_DEG = (90, 180, 270, 180, 90, 0)


def describe_table(settings: Settings) -> Iterator[Check]:
    """Where the settings expect the turntable, if they name one. Nothing is opened."""
    if not settings.turntable.is_named:
        return
    try:
        table = settings.table_on_its_port()
    except InputError as error:
        yield Check.failed("Turntable", error)
    else:
        where = f"address {table.address or 0} on {table.port or 'the port of the mount'}"
        yield Check(name="Turntable's place", status="ok", detail=f"The settings name {where}.")


def self_test_accessories(
    settings: Settings, confirm: Confirm, world: SimulatedWorld | None = None
) -> Iterator[Check]:
    """Turn the table and open the operator, each if the settings name it, or `world`'s table."""
    clock = world.clock if world else Clock()
    if world or settings.turntable.is_named:
        yield from opened_and_checked(
            "Turntable",
            lambda: open_table(settings, world, NO_CONTROL),
            lambda table: _test_table(table, settings, confirm, clock),
        )
    if settings.operator.driver and not world:
        try:
            operator = OPERATORS.open(settings.operator)
            try:
                driver = OPERATORS.get(settings.operator.driver)
                yield Check(name="Operator", status="ok", detail=f"{driver.title} opens.")
                yield from driver.self_test(operator, confirm, clock)
            finally:
                operator.close()
        except Exception as error:
            yield failure("Operator", error)


def _test_table(
    table: Rotator, settings: Settings, confirm: Confirm, clock: Clock
) -> Iterator[Check]:
    table.home()
    yield identity("Turntable", table)
    worst_deg = max(abs(table.move_to(angle_deg) - angle_deg) for angle_deg in VISITS_DEG)
    yield Check.judged(
        "Turntable's moves",
        not table.repeated_moves,
        f"Landed within {worst_deg:.3f}°; {table.repeated_moves} had to be repeated.",
        "Centre or lighten its load. A slow stage may stall, so raise turntable.speed_percent.",
    )
    yield from TURNTABLES.get(settings.turntable.driver).self_test(table, confirm, clock)
