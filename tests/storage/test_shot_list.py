"""A shot list's rows are taken as the captures say, through imports, edits and retakes."""

import shutil
from datetime import date, datetime
from pathlib import Path

import pytest

from stokeslab.core import InputError, SceneDescription
from stokeslab.storage import Project, Shot
from stokeslab.storage.entry import CaptureSummary, Entry
from stokeslab.storage.review import Review, change_review
from stokeslab.storage.shot_list import (
    change_shot_list,
    import_shot_list,
    list_progress,
    load_shot_list,
    make_shot_list,
    next_pose,
    read_shot_list,
    repeats_of,
    retake_row,
)

SAMPLES = Path(__file__).parents[1] / "samples"
FRIDAY = date(2027, 3, 5)


def entry(scene, decision="kept", ending="completed", kind="sweep", simulated=False, day=5, at=12):
    created = datetime(2027, 3, day, at).astimezone().isoformat()
    summary = CaptureSummary(
        kind=kind, created_utc=created, simulated=simulated, calibrated=True, ending=ending
    )
    return Entry(Path("a.h5"), summary, Review(capture_id="a", decision=decision, scene=scene))


def imported(folder, text):
    (folder / "list.csv").write_text(text, "utf-8")
    return import_shot_list(folder, read_shot_list(folder / "list.csv"))


def scenes(shots, carried=None):
    return [state.scene for state in list_progress(shots, [], carried=carried).states]


def statuses(shots, entries, **options):
    return [state.status for state in list_progress(shots, entries, **options).states]


def test_only_a_kept_or_finished_capture_counts():
    shots = make_shot_list(["mug"], 6)
    one, two, three, four, five, _ = scenes(shots)
    entries = [
        entry(one),
        entry(two, "unreviewed"),
        entry(three, "rejected"),
        entry(four, "unreviewed", "unfinished"),
        entry(five, simulated=True),
        Entry(Path("damaged.h5")),
    ]
    progress = list_progress(shots, entries)
    assert [state.title for state in progress.missing()] == [
        f"mug, pose {number} of 6" for number in (3, 4, 5, 6)
    ]
    assert progress.states[3].unfinished == (entries[3],)
    assert statuses(shots, entries[4:])[4] == "taken"
    assert statuses(shots, entries[4:], simulated=False)[4] == "missing"


def test_each_capture_counts_for_its_own_row_alone(tmp_path):
    shots = imported(
        tmp_path,
        "object,pose,collection,instrument,turntable,take\nmug,1,,,,\nmug,1,a,,,\nmug,1,b,,,\n"
        "mug,1,,rig,,\nmug,1,,,90,\nmug,1,,,,2\n",
    )
    for index, scene in enumerate(scenes(shots, SceneDescription(collection="a"))):
        found = statuses(shots, [entry(scene, kind="shot" if index == 3 else "sweep")])
        assert [at for at, status in enumerate(found) if status == "taken"] == [index]
    assert len(list_progress(shots, []).missing("sweep")) == 5


def test_the_rig_can_take_both_its_own_row_and_one_for_either_instrument(tmp_path):
    shots = imported(tmp_path, "object,instrument\nmug,\nmug,rig\n")
    assert statuses(shots, [entry(one, kind="shot") for one in scenes(shots)]) == ["taken"] * 2


def test_an_edited_list_keeps_what_was_taken_and_skipped(tmp_path):
    shots = imported(tmp_path, "no.,object,pose,material\n1,mug,1,cly\n2,mug,2,cly\n3,cup,1,tin\n")
    entries = [entry(scenes(shots)[0])]
    change_shot_list(tmp_path, lambda shots: shots.with_skipped([shots.ids[1]]))
    edited = "No.;Object;Pose;Material;Collection\n1;pot;1;;a\n2;mug;2;clay;a\n3;MUG;1,0;clay;a\n"
    assert statuses(imported(tmp_path, edited), entries) == ["missing", "skipped", "taken"]


def test_a_capture_of_another_distance_or_collection_does_not_count(tmp_path):
    shots = imported(tmp_path, "object,collection,distance\nmug,a,1 m\nmug,a,2 m\n")
    entries = [entry(scenes(shots)[0])]
    for row, status in {"a,2 m": "missing", "b,1 m": "missing", "a,1 m": "taken"}.items():
        shots = imported(tmp_path, f"object,collection,distance\nmug,{row}\n")
        assert statuses(shots, entries) == [status]


def test_the_latest_change_of_order_or_skipping_holds(tmp_path):
    def listed(text):
        rows = imported(tmp_path, f"object,skip\n{text}").rows
        return "".join(row.title.upper() if row.skipped else row.title for row in rows)

    assert listed("a,\nb,x\nc,\n") == "aBc"
    change_shot_list(tmp_path, lambda now: now.with_moved(now.ids[2:], now.ids[0]))
    change_shot_list(tmp_path, lambda now: now.with_skipped(now.ids, False))
    change_shot_list(tmp_path, lambda now: now.with_added(make_shot_list(["A", "d"], [])))
    assert listed("a,\nb,x\nc,\n") == "cabd"
    assert listed("b,x\na,x\nc,\n") == "bAc"
    assert listed("b,x\na,\nc,\n") == "bac"


def test_a_retaken_row_is_missing_and_its_capture_stays(tmp_path):
    shot = Shot(shutil.copy(SAMPLES / "rig" / "shot-v1.h5", tmp_path))
    shots, project = make_shot_list(["mug"], 2), Project.open(tmp_path)
    change_review(shot, decision="kept", scene=dict(scenes(shots)[1]))
    state = list_progress(shots, project.entries()).states[1]
    assert state.status == "taken"
    retake_row(state)
    assert statuses(shots, project.entries()) == ["missing", "missing"]
    assert [one.status for one in project.entries()] == ["rejected"]


def test_the_first_day_is_judged_by_the_time_between_its_captures():
    shots = make_shot_list(["mug", "cup"], 8)
    entries = [entry(scene, at=at) for scene, at in zip(scenes(shots), (9, 10), strict=False)]
    assert list_progress(shots, entries[:1], today=FRIDAY).finishing_date is None
    assert list_progress(shots, entries, today=FRIDAY).finishing_date == date(2027, 3, 9)


def test_the_finishing_date_follows_the_pace_and_passes_the_weekend():
    shots = make_shot_list(["mug", "cup"], 8)
    days = 3, 3, 4, 4, 4, 4, 5  # three a day, so two more today and seven from Monday on
    entries = [entry(scene, day=day) for scene, day in zip(scenes(shots), days, strict=False)]
    assert list_progress(shots, entries, today=FRIDAY).line() == (
        "Next: mug, pose 8 of 8 · 7 of 16 taken, 1 today · finishing on 10 March"
    )
    assert list_progress(shots, [], today=FRIDAY).finishing_date is None
    done = list_progress(shots.with_skipped(shots.ids), entries, today=FRIDAY)
    assert done.line() == "The list is done · 7 of 16 taken, 1 today, 9 skipped"


def test_a_pose_keeps_its_number_when_rows_are_moved_or_removed(tmp_path):
    shots = imported(tmp_path, "object,pose\nmug,1\nmug,2\nmug,3\ncup,top\ncup,side\n")
    shots = shots.with_moved(shots.ids[4:], shots.ids[0]).without(shots.ids[:1])
    assert [state.title for state in list_progress(shots, []).states] == [
        "cup, pose 2 of 2 (side)",
        "mug, pose 2 of 3",
        "mug, pose 3 of 3",
        "cup, pose 1 of 2 (top)",
    ]


def test_making_a_list():
    shots = make_shot_list(["mug", "", " Mug"], ["top", "side"], ["soft"], "kitchen")
    for place, listed in enumerate((shots.with_moved(shots.ids[:1], None), shots)):
        assert list_progress(listed, []).states[place].title == "mug, pose 2 of 2 (side), soft"
    assert [row.scene.collection for row in shots.rows] == ["kitchen"] * 2
    for objects, poses in ([], 1), (["mug"], 0), (["mug"], 10**9):
        with pytest.raises(InputError):
            make_shot_list(objects, poses)


def test_without_a_list_the_pose_advances_and_a_repeat_is_noticed():
    def mug(pose, **more):
        return SceneDescription(object="mug", pose=pose, **more)

    entries = [entry(mug("1")), entry(mug("02")), entry(mug("3"), "rejected")]
    assert next_pose(mug("1"), entries) == mug("3")
    assert repeats_of(SceneDescription(object=" Mug", pose="2"), entries) == [entries[1]]
    assert not repeats_of(mug("3"), entries)
    assert not repeats_of(mug("1", lighting="hard"), entries)
    assert not repeats_of(SceneDescription(), [entry(SceneDescription())])


def test_a_version_1_list(tmp_path):
    shutil.copy(SAMPLES / "shot-list-v1.json", tmp_path / "shot-list.json")
    first, second = load_shot_list(tmp_path).rows
    assert (first.title, first.turntable_deg, second.skipped) == ("cup é, pose 1, soft", 45, True)
    assert first.scene.fields == {"material": "glass"}
