"""The table of export layouts, from which the command, the window and the manifest take theirs.

To add a layout, describe it as a `Layout` in a new file of this folder, and list it here.
"""

from . import easypolar, own, polaranything

LAYOUTS = {layout.name: layout for layout in (own.LAYOUT, polaranything.LAYOUT, easypolar.LAYOUT)}
