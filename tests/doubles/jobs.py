"""Work that a worker process can import, and Dask's two servers on loopback."""

import asyncio
import os
import sys
import time
from pathlib import Path


def act(job):
    action, marker = job
    if action == "die" or (action == "die once" and not Path(marker).exists()):
        Path(marker).touch()
        os._exit(9)
    if action == "hang":
        Path(f"{marker}.new").write_text(str(os.getpid()))
        Path(f"{marker}.new").replace(marker)
        time.sleep(120)
    if action == "fail":
        raise ValueError("planted")
    return action


async def serve(address=None, freeze_marker=None):
    """A scheduler, or a worker for that address. With a marker it freezes as it saves maps."""
    import distributed

    if freeze_marker:
        os.fsync = lambda _: act(("hang", freeze_marker))
    local = {"host": "127.0.0.1", "dashboard": False, "dashboard_address": "127.0.0.1:0"}
    if address:
        server = distributed.Worker(address, nthreads=1, memory_limit=0, **local)
    else:
        server = distributed.Scheduler(port=0, **local)
    async with server:
        print(server.address, flush=True)
        await server.finished()


if __name__ == "__main__":
    asyncio.run(serve(*sys.argv[1:]))
