"""A Dask scheduler or, given its address, a worker: on loopback, and with no HTTP server.

`dask scheduler` and `dask worker` always open an HTTP port, even with --no-dashboard.
"""

import asyncio
import sys

from distributed import Scheduler, Worker
from distributed.node import ServerNode


async def serve():
    ServerNode.start_http_server = lambda *_, **__: None
    if sys.argv[1:]:
        node = Worker(sys.argv[1], host="127.0.0.1", nthreads=1, memory_limit=0)
    else:
        node = Scheduler(host="127.0.0.1", port=0, dashboard=False)
    async with node:
        print(node.address, flush=True)
        await node.finished()


if __name__ == "__main__":
    asyncio.run(serve())
