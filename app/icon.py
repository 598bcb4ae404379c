"""The application's icon: the wheel of AoLP's colours behind a polarizer's lines."""

import io

from PIL import Image, ImageDraw

from ..reconstruction.display.pictures import aolp_wheel

SIDE_PX = 256
_DRAWN_PX = 2 * SIDE_PX  # Pillow's shapes have hard edges, which halving smooths
_TILE = "#16181d"


def icon_file(kind: str) -> bytes:
    """The icon as a file of the `kind` "png", "ico" or "icns"."""
    side, margin = _DRAWN_PX, _DRAWN_PX // 10
    icon = Image.new("RGBA", (side, side))
    pen = ImageDraw.Draw(icon)
    pen.rounded_rectangle((8, 8, side - 9, side - 9), side // 5, _TILE)
    icon.alpha_composite(Image.fromarray(aolp_wheel(side - 2 * margin)), (margin, margin))
    near, far = 0.3 * side, 0.7 * side
    pen.ellipse((near, near, far, far), _TILE, "white", side // 40)
    for shift, reach in ((-0.07, 0.07), (0, 0.105), (0.07, 0.07)):
        middle, half = side * (0.5 + 0.8 * shift), side * reach
        pen.line((middle - half, middle + half, middle + half, middle - half), "white", side // 40)
    icon.reduce(2).save(content := io.BytesIO(), kind)
    return content.getvalue()
