import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from stokeslab.core import InputError
from stokeslab.core.angles import parse_angles
from stokeslab.storage.outside.angle_names import read_names

FOUR = (0, 45, 90, 135)


def named(pattern, values):
    return [pattern.format(value) for value in values]


@pytest.mark.parametrize(
    "names, angles_deg",
    [
        (named("pol{:03d}.png", FOUR), FOUR),
        (named("img-{}.png", FOUR), FOUR),
        (named("cup1-{}.png", FOUR), FOUR),
        (named("20240101-{:03d}deg.png", FOUR), FOUR),
        (named("2-{}deg.png", (10, 55, 100)), (10, 55, 100)),
        (named("2024-05-01 scène 2 ({}°).PNG", FOUR), FOUR),
        (named("cam1_{}_630nm.tif", FOUR), FOUR),
        (named("a_{}.png", (-45, 0, 45, 90)), (-45, 0, 45, 90)),
        (named("pol_{}.png", (-45, -90, -135)), (-45, -90, -135)),
        (named("p{:+d}.png", (-60, 0, 60)), (-60, 0, 60)),
        (named("{}.png", ("0", "22.5", "67,5", "112p5", "135")), (0, 22.5, 67.5, 112.5, 135)),
        (named("R{:06d}.tif", range(0, 180001, 45000)), (*FOUR, 180)),
        ([f"{index}_{angle}.png" for index, angle in enumerate(FOUR, 1)], FOUR),
        (named("{}deg.png", (1, 2, 3)), (1, 2, 3)),
        (named("angle_{}.png", (3, 31, 77)), (3, 31, 77)),
        (["I0.png", "i45.PNG", "I90.tif", "I135.png", "dark.png"], FOUR),
        (named("{}.png", (0, -45, -90, -135)), (0, -45, -90, -135)),
        (named("pol_{}.png", (0, "−45", "−90", "−135")), (0, -45, -90, -135)),
    ],
)
def test_plain_angles_are_read(names, angles_deg):
    reading = read_names(names)
    assert (reading.angles_deg, reading.doubt) == (tuple(angles_deg), "")


@pytest.mark.parametrize(
    "names",
    [
        named("img{}.png", range(1, 7)),
        named("pol{}.png", range(4)),
        named("angle_{}.png", range(1, 61)),
        named("img{}.png", range(1, 181)),
        named("img{}.png", range(120)),
        named("img{}.png", range(10, 70, 10)),
        named("IMG_{:04d}.JPG", (12, 57, 103, 161)),
        named("DSC{:05d}.JPG", (4512, 4513, 4514, 4515)),
        named("DSC_{:04d}.png", (12, 55, 98, 142)),
        named("t{}.png", range(0, 2501, 500)),
        named("pos_{}.png", range(0, 71680, 11947)),
        named("retarder_{}deg.png", (0, 22.5, 45, 67.5)),
        named("{}ms.png", (10, 50, 100, 150)),
        named("exposure_{}.png", (10, 50, 100, 150)),
        named("band_{}.png", (450, 500, 550, 600)),
        named("{}_1.png", FOUR) + named("{}_2.png", FOUR),
        named("cup_{}.png", FOUR) + named("dark_{}.png", FOUR),
        named("{}.png", FOUR) + named("{}.jpg", FOUR),
        named("{}.png", ("0_0", "22_5", "45_0", "67_5", "90_0", "112_5")),
        ["g0_a90.png", "g45_a135.png", "g90_a0.png", "g135_a45.png"],
        ["horizontal.png", "vertical.png", "diagonal.png"],
    ],
)
def test_other_numbers_are_not_taken_for_degrees(names):
    reading = read_names(names)
    assert reading.angles_deg is None
    assert reading.doubt


@pytest.mark.parametrize(
    "names, angles_deg, doubt",
    [
        (named("{:03d}.png", range(180)), range(180), "counter"),
        (named("frame_{:04d}.png", range(0, 360, 30)), range(0, 360, 30), "counter"),
        (named("{}.png", (-10, -55, -100, -145)), (-10, -55, -100, -145), "counter"),
        (named("pol_{}.png", (0, 45, 90, "m45")), (0, 45, 90), "pol_m45.png"),
        (named("{}.png", (0, 45, 90, "135 (1)")), (0, 45, 90), "135 (1).png"),
        (named("pol_{}.png", (0, "m45", "m90", "m135")), (45, 90, 135), "minus"),
        (named("cup -{}.png", FOUR), FOUR, "hyphen"),
        (named("cup--{}.png", FOUR), FOUR, "hyphen"),
        (named("a_-{}.0.png", FOUR), (0, -45, -90, -135), "hyphen"),
        (named("pol{}.png", (0, -45, -90, -135)), (0, -45, -90, -135), "hyphen"),
    ],
)
def test_likely_angles_are_read_with_a_doubt(names, angles_deg, doubt):
    reading = read_names(names)
    assert reading.angles_deg == tuple(angles_deg)
    assert doubt in reading.doubt


@given(
    st.lists(st.text("0159-+.,p_ °a", min_size=1, max_size=9), min_size=1, max_size=8, unique=True)
)
def test_any_names_give_one_angle_each_or_none(stems):
    reading = read_names([f"{stem}.png" for stem in stems])
    assert reading.angles_deg is None or len(reading.angles_deg) == len(reading.names)


@pytest.mark.parametrize(
    "text",
    [
        "0,45,90",
        "0, 45, 90,",
        "0;45;90",
        "0 45 90",
        "[0°, 45°, 90°]",
        "0:135:45",
        "0deg 45deg 90deg",
    ],
)
def test_typed_angles(text):
    assert parse_angles(text) == (0, 45, 90)


@pytest.mark.parametrize(
    "text",
    [
        "",
        "a,b",
        "0;22,5;45",
        "0 22,5 45",
        "0:180",
        "0:180:0",
        "0,nan,9",
        "0:1e9:1",
        "0,22_5,45",
        "0:15:180",
        "0::180:15",
        "0,60,1e30",
    ],
)
def test_unclear_angles_are_refused(text):
    with pytest.raises(InputError):
        parse_angles(text)


def test_planted_angles_are_read_right_or_doubted():
    chance, certain = random.Random(0), 0
    for _ in range(250):
        step = chance.choice([1, 2, 5, 7.5, 10, 15, 22.5, 30, 45, 60])
        start = chance.choice([0, 0, -90, 10])
        planted = [start + step * n for n in range(int(chance.choice([180, 360]) / step))]
        number, mark = chance.choice(["g", "05.1f", "+g", ".2f"]), chance.choice(".,p")
        before = chance.choice(["", "pol_", "2024-05-01 ", "cam2_", "{n:03d}_", "é [1] ", "a="])
        after = chance.choice(["", "deg", "°", "_630nm", "_{n}", " (2)", "_v1.5"])
        angle_of = {
            f"{before}{format(angle, number).replace('.', mark)}{after}.png".format(n=n): angle
            for n, angle in enumerate(planted)
        }
        reading = read_names(list(angle_of))
        if not reading.doubt:
            certain += 1
            assert dict(zip(reading.names, reading.angles_deg, strict=True)) == angle_of
    assert certain > 100


def test_mangled_lists_are_refused_or_read_back():
    chance, accepted = random.Random(0), 0
    for _ in range(4000):
        letters = list(chance.choice(["0, 22.5, 45, 90", "[0°;60°;120°]", "-90:90:7.5"]))
        for _ in range(chance.randint(1, 3)):
            at = chance.randrange(len(letters))
            letters[at : at + chance.randint(0, 1)] = chance.choice(["", *"019:;.,-−e _²٣\0\n"])
        try:
            angles_deg = parse_angles("".join(letters))
        except InputError as error:
            assert error.remedy
        else:
            accepted += 1
            assert "_" not in letters
            assert parse_angles(",".join(map(repr, angles_deg))) == angles_deg
    assert accepted > 400
