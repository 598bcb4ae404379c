"""Recognising boards in other labs' photographs: python benchmarks/board_recognition.py"""

import time
from pathlib import Path

import cv2
import numpy as np
from report import finish, have, report

from stokeslab.calibration import parse_board
from stokeslab.calibration.geometry.recognition import agreed_board, recognise_board

REAL = Path(__file__).parents[2] / "shared/data/real"
BOARDS = {
    "charuco-three-cameras": "charuco:20x20:4:3.2:DICT_4X4_1000",
    "chessboard-stereo": "chessboard:9x6:25",
}

for name, text in BOARDS.items():
    if not have(name, REAL / name):
        continue
    board, sightings, times_s = parse_board(text), [], []
    for path in sorted((REAL / name).glob("*/*.jpg")):
        image, start_s = cv2.imread(str(path), cv2.IMREAD_GRAYSCALE), time.process_time()
        assert image is not None
        sightings.append(recognise_board(image))
        times_s.append(time.process_time() - start_s)
    seen = [one for one in sightings if one]
    wrong = [one for one in seen if one.differences(board)]
    figure = (
        f"{len(seen) - len(wrong)} right, {len(wrong)} wrong and {len(sightings) - len(seen)} "
        f"unanswered; median {np.median(times_s):.2f} s of CPU"
    )
    report(f"{name}, single images", figure, "under a tenth wrong", len(wrong) < 0.1 * len(seen))
    best = agreed_board(seen)[0]
    is_right = best is not None and (best.columns, best.rows) == (board.columns, board.rows)
    figure = f"{best.description}, marker share {best.marker_share}" if best else "none"
    report(f"{name}, all images", figure, text, is_right and not (best and best.differences(board)))
finish()
