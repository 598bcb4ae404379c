"""Linux's limit on the memory of USB transfers, which by default is less than two frames."""

from pathlib import Path

USB_MEMORY_FILE = Path("/sys/module/usbcore/parameters/usbfs_memory_mb")
RAISE_USB_MEMORY = "Add usbcore.usbfs_memory_mb=1000 to the kernel's command line, and restart."


def usb_memory_mb() -> int:
    """The limit, or 0 where there is none."""
    try:
        return int(USB_MEMORY_FILE.read_text())
    except (OSError, ValueError):
        return 0
