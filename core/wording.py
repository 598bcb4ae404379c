"""Words that messages in every folder share."""


def counted(count: int, noun: str) -> str:
    """
    >>> counted(1, "frame"), counted(1200, "frame")
    ('1 frame', '1,200 frames')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"
