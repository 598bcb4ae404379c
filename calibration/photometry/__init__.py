"""Dark levels, flat fields and colour matrices."""
