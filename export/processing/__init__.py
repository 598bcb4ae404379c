"""Processing one capture: its choices, its maps and its pictures."""
