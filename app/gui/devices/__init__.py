"""The instruments' devices as the pages use them: threads, state and live pictures."""
