"""A loopback proxy whose connections can be dropped, or left hanging without a word."""

import asyncio
import threading
from contextlib import suppress


class Proxy:
    def __init__(self, target_port):
        self._target_port = target_port
        self._writers = set()
        self._silenced = set()
        self._is_hanging = False
        self._loop = asyncio.new_event_loop()
        self._server = self._loop.run_until_complete(
            asyncio.start_server(self._accept, "127.0.0.1", 0)
        )
        self.port = self._server.sockets[0].getsockname()[1]
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        asyncio.run_coroutine_threadsafe(self._close(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def around(self, url):
        return url.replace(f":{self._target_port}/", f":{self.port}/")

    def drop(self):
        """Reset every connection."""
        self._loop.call_soon_threadsafe(self._abort_all)

    def hang(self):
        """Swallow all that is sent. These connections, and new ones until `mend`, never answer."""
        self._is_hanging = True
        self._silenced |= self._writers

    def resolve(self):
        self._is_hanging = False

    def _abort_all(self):
        for writer in list(self._writers):
            writer.transport.abort()

    async def _close(self):
        self._server.close()
        self._abort_all()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _accept(self, from_client, client):
        try:
            from_server, server = await asyncio.open_connection("127.0.0.1", self._target_port)
        except OSError:
            client.close()
            return
        ends = {client, server}
        self._writers |= ends
        if self._is_hanging:
            self._silenced |= ends
        if not self._server.is_serving():
            self._abort_all()
        await asyncio.gather(self._carry(from_client, server), self._carry(from_server, client))
        for end in ends:
            end.close()
        self._writers -= ends
        self._silenced -= ends

    async def _carry(self, source, sink):
        with suppress(OSError):
            while data := await source.read(1 << 16):
                if sink not in self._silenced:
                    sink.write(data)
                    await sink.drain()
        if sink not in self._silenced:
            sink.close()
