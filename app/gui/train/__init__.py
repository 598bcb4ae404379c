"""The Train page: training either network on a set, and scoring it."""
