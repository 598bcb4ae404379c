"""Project upkeep: reprocessing, verifying and archiving."""
