"""What the Train page's bar says and offers, for each state of a set and its run."""

from dataclasses import dataclass, replace
from pathlib import Path

from ....core.wording import counted
from ....training.plan import TaskName
from ....training.progress import WEIGHTS_NAME, RunProgress
from ....training.survey import RunSurvey, SetSurvey
from ...wording import held_out_text
from ..remedies import in_window
from ..widgets.step_bar import GO, Commands, Step

COMMANDS: Commands = {
    "choose": ("Choose a set…", ("O",), "The folder of an exported set."),
    "export": ("Export a set…", ("E",), "Make a training set of the project."),
    "back": ("Back to the last run", ("Esc",), "Start no new run."),
    "folder": ("Show the folder", ("F",), "The run's weights, checkpoint and scores."),
    "new": ("New run", ("N",), "Train again. This run's folder stays as it is."),
    "stop": ("Stop", ("Esc",), "Save the checkpoint, from which the run can be resumed."),
    "look": ("Look again", ("L",), "Once the packages are installed, or the folder is back."),
    "start": ("Start training", GO, "It runs in the background, and then scores the test split."),
    "resume": ("Resume", GO, "Go on from the checkpoint."),
    "score": ("Score the test split", GO, "Its samples were never trained on."),
    "accept": ("Use the new weights", GO, "Copy them into the project, for its shots' maps."),
}


@dataclass(frozen=True)
class TrainingState:
    """All that the page shows."""

    survey: SetSurvey | None = None
    task: TaskName = "rig"
    run: RunSurvey | None = None
    """There is one for every set, even before it has begun."""
    lacking: str = ""
    """What must be installed."""
    unreadable: str = ""
    """Why the set or its run cannot be read."""
    phase: str = "ended"
    """That of the window's own `TrainingProcess`."""
    scored_share: float = 0.0
    problem: str = ""
    """Why that process failed."""
    is_stopping: bool = False
    is_new_run: bool = False
    has_project: bool = False


def step_of(state: TrainingState) -> Step:
    run = state.run
    if state.phase != "ended" or (run and run.is_running):
        return _running(state)
    if state.lacking:
        title = "Install the packages for training"
        return Step("connect", title, state.lacking, ("look",), "warn", advised="look")
    sources = ("choose", "export") if state.has_project else ("choose",)
    if state.unreadable:
        commands = (*sources, "look", *(("new",) if state.survey else ()))
        title = "The last run cannot be read" if state.survey else "This set cannot be used"
        detail = in_window(state.unreadable)
        return Step("connect", title, detail, commands, "bad", advised="choose")
    if not (run and state.survey):
        detail = "Either network learns from a set that was exported from a project."
        return Step("connect", "Choose a training set", detail, sources, advised="choose")
    step = _at_rest(state, run) if run.progress and run.has_checkpoint else _unbegun(state)
    problem = state.problem or (run.progress.problem if run.progress else "")
    if problem:
        doing = "Scoring" if "score" in step.commands else "Training"
        step = replace(step, title=f"{doing} failed", detail=in_window(problem), tone="bad")
    return replace(step, aside=("choose",))


def _unbegun(state: TrainingState) -> Step:
    assert state.survey
    counts = state.survey.counts[state.task]
    if empty := [split for split in ("train", "validation") if not counts[split]]:
        title = f"The set's {empty[0]} split is empty"
        detail = "Each object lies in one split. Capture more objects, and export the set again."
        commands = ("export",) if state.has_project else ()
        return Step("connect", title, detail, commands, "warn", advised="export")
    commands = ("back", "start") if state.is_new_run else ("start",)
    if not counts["test"]:
        detail = "The set's test split is empty, so the result cannot be scored."
        return Step("connect", "Ready to train", detail, commands, "warn")
    detail = "You can go on capturing meanwhile, and stop and resume at any time."
    return Step("connect", "Ready to train", detail, commands)


def _running(state: TrainingState) -> Step:
    progress = state.run and state.run.progress
    screen = "run" if progress else "connect"
    if state.is_stopping:
        return Step(screen, "Stopping…", "The checkpoint is saved after this step.", running=True)
    share = None
    if state.phase == "scoring":
        title, detail, share = "Scoring the test split", "", state.scored_share
    elif state.phase == "loading" or not progress:
        title, detail = "Loading the network…", "A backbone is downloaded at its first use."
        detail *= state.task == "rgb"
    elif progress.phase in ("preparing", "training"):
        title, detail = _doing(progress), _time_left(progress)
        share = progress.done / progress.total if progress.total else 0
    else:
        title, detail = "Finishing the run…", ""
    return Step(screen, title, detail, ("stop",), running=True, share=share)


def _doing(progress: RunProgress) -> str:
    if progress.phase == "training":
        stage = "" if len(progress.stage_ends) == 1 else f" {progress.title}"
        return f"Training{stage}: step {progress.done:,} of {progress.total:,}"
    counts = f": {progress.done:,} of {progress.total:,}" if progress.total else "…"
    return progress.title + counts


def _time_left(progress: RunProgress) -> str:
    if progress.left_s is None:
        return ""
    hours, minutes = divmod(round(progress.left_s / 60), 60)
    left = f"About {hours} h {minutes} min" if hours else f"About {minutes} min"
    left = left if hours or minutes else "Under a minute"
    is_last = progress.total == next(end for end in progress.stage_ends if end >= progress.done)
    return f"{left} left." if is_last else f"{left} left in this stage."


def _at_rest(state: TrainingState, run: RunSurvey) -> Step:
    assert run.progress and state.survey
    progress, scores, always = run.progress, run.scores, ("folder", "new")
    if progress.phase != "finished":
        is_stopped = progress.phase == "stopped"
        title = "Training is stopped" if is_stopped else "Training was cut off"
        detail = f"It has made {progress.step:,} of {progress.stage_ends[-1]:,} steps"
        detail += "." if is_stopped else ", and goes on from its last checkpoint."
        return Step("run", title, detail, (*always, "resume"), "" if is_stopped else "warn")
    if not scores:
        if not (count := state.survey.counts[state.task]["test"]):
            detail = "The set's test split is empty, so nothing shows whether it is any better."
            return Step("run", "Trained, but not scored", detail, always, "warn", advised="new")
        against = ", beside the weights that are in use now" if state.task == "rig" else ""
        detail = f"Score it on {counted(count, 'test sample')}{against}."
        return Step("run", "Training is finished", detail, (*always, "score"))
    title, tone, commands = held_out_text(scores).rstrip("."), "", always
    if run.is_in_use:
        title = "The project uses these weights"
        detail = "File > Reprocess the project gives its earlier shots new maps too."
    elif scores.unbeaten:
        tone, detail = "warn", "More objects or more steps may help."
        detail = f"The project keeps its weights. {detail}" if state.task == "rig" else detail
    elif state.task == "rgb":
        weights = Path(run.folder.name, WEIGHTS_NAME)
        detail = f"The manual (F1) says how to run {weights} on photographs."
    elif state.has_project:
        commands = *always, "accept"
        detail = "The project can use them, until you choose another Method on the Rig page."
    else:
        detail = "Open a project to use them."
    if scores.simulated and not run.is_in_use:
        detail = f"{detail} Scores on simulated samples say nothing of real light."
    return Step("run", title, detail, commands, tone)
