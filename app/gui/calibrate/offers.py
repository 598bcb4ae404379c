"""What the step bar says and offers in a wizard: before a step, during it, and after it."""

from dataclasses import replace

from ....acquisition.hooks import PHASE_TEXT
from ....acquisition.wizards.wizard import Wizard
from ..devices.controller import Controller, DeviceState
from ..widgets.step_bar import Step


def next_step(wizard: Wizard, chosen: str) -> str | None:
    """The first step that is left. An optional one counts only if it directly follows `chosen`."""
    record, plan = wizard.record, wizard.plan
    left = [name for name in plan if record.status(name, plan) != "done" and name != "daily"]
    ahead = list(plan)[list(plan).index(chosen) + 1 :] if chosen in plan else []
    return next((name for name in left if not plan[name].optional or name in ahead[:1]), None)


def swapped_serials(wizard: Wizard) -> list[str] | None:
    """The serial numbers from left to right, if they are not as the settings have them."""
    roles = wizard.record.steps.get("roles")
    found = roles.result.get("serials") if roles else None
    return found if found and tuple(found) != wizard.record.setup.serials else None


def offer_before(
    wizard: Wizard, name: str, to_publish: bool, lacks_board: bool, has_hand: bool
) -> Step:
    """The bar beside a step's set-up. `has_hand` if a simulated hand can do what it shows."""
    record, plan, step = wizard.record, wizard.plan, wizard.plan[name]
    if not record.can_take(name, plan):
        detail = f"It needs {' and '.join(plan[need].title for need in step.needs)} first."
        onward = ("next",) if next_step(wizard, name) else ()
        return Step("framing", step.title, detail, ("publish",) if to_publish else onward)
    if kept := record.unfinished.get(name):
        detail = f"Views kept: {len(kept['views'])}. Go on, unless a camera was touched since."
        return Step("framing", f"{step.title}: unfinished", detail, ("afresh", "resume"))
    if lacks_board:
        detail = "Say which printed board you have, or get one to print."
        return Step("framing", step.title, detail, ("board",))
    if has_hand:
        detail = f"{step.instruction} The simulated hand does it at the start."
        return Step("framing", step.title, detail, ("hand", "take"))
    return Step("framing", step.title, step.instruction, ("take",))


def offer_after(wizard: Wizard, name: str, to_publish: bool, is_fresh: bool) -> Step | None:
    """The bar beside a step's result; None if the step is rather to be taken.

    The step `is_fresh` if it was the last to be taken in this window.
    """
    record, title = wizard.record, wizard.plan[name].title
    status = record.status(name, wizard.plan)
    if not record.can_take(name, wizard.plan) or name in record.unfinished:
        return None
    if to_publish and name == "daily" and status == "done" and record.steps[name].result:
        detail = "Put it in force only if the fixed patch has not been touched."
        title = "The new zero is not in force yet"
        return Step("framing", title, detail, ("again", "publish"), "warn")
    if to_publish and (status == "done" or (name == "daily" and status != "failed")):
        detail = "Put it in force, so that new captures carry it."
        return Step("framing", "The calibration is complete", detail, ("again", "publish"))
    if status == "done" and name != "daily":
        ahead = next_step(wizard, name)
        detail = f"Next: {wizard.plan[ahead].title}" if ahead else ""
        return Step("framing", f"{title}: passed", detail, ("again", "next"))
    if status == "failed" and name == "roles" and swapped_serials(wizard):
        return Step("framing", "The cameras are swapped", "", ("again", "roles"), "bad")
    if status == "failed":
        detail = "The verdicts say what to change."
        return Step("framing", f"{title}: failed", detail, ("again",), "bad", advised="again")
    if status == "done" and is_fresh:  # an earlier day's check says nothing about today
        title += ": done" if record.steps[name].result else ": it holds"
        return Step("framing", title, "", ("again", "capture"))
    return None


def offer_while_running(devices: Controller) -> Step:
    """The bar for a step's progress, or for its request."""
    progress, prompt = devices.progress, devices.prompt
    step = Step("framing", "", commands=("stop",), running=True)
    if devices.state is DeviceState.PROMPTING:
        hand = ("hand",) if devices.simulator and prompt.action != "do" else ()
        step = replace(step, commands=("stop", *hand, "done"), tone="warn")
        title, _, rest = prompt.text.partition(". ")
        if prompt.complaint:
            rest = prompt.complaint
        elif devices.simulator and prompt.action == "do" and not prompt.handles:
            rest += " The simulated hand has done it."
    else:
        done, planned = progress.frames_done, progress.frames_planned
        step = replace(step, share=done / planned if planned else None)
        title, _, rest = (progress.note or PHASE_TEXT[progress.phase]).partition(". ")
        if progress.coverage is not None:
            step = replace(step, commands=("stop", "enough"))
            rest += f" Views so far: {done}. The tinted cells are still to visit."
    return replace(step, title=title.rstrip("."), detail=rest.strip())
