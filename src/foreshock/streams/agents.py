"""The Faust app that both the Kafka worker and the embedded service are built on."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

import faust

# Each buffered item is a whole fetch of up to a megabyte.
_BUFFERED_FETCHES = 8


class _Untouched(faust.Schema[Any, Any]):
    """Agents decode whole fetches themselves."""

    def loads_key(self, app: Any, message: Any, **_: Any) -> None:
        return None

    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


class Agents(faust.App):
    """An app that stops at its first error.

    Faust would restart a failed agent on its next message, and so lose the one that failed. Here
    the error ends ``supervise``, and the process starts again from its checkpoint.
    """

    logger = logging.getLogger("faust.agents.foreshock")

    def __init__(self, name: str, **settings: Any) -> None:
        loop = asyncio.get_running_loop()
        super().__init__(
            name,
            loop=loop,
            Schema=_Untouched,
            web_enabled=False,
            stream_buffer_maxsize=_BUFFERED_FETCHES,
            stream_wait_empty=False,
            topic_allow_declare=False,
            topic_disable_leader=True,
            **settings,
        )
        self._failure: asyncio.Future[BaseException] = loop.create_future()
        self._background: set[asyncio.Task[None]] = set()

    def _create_directories(self) -> None:
        """There are no tables, so nothing is written to disk."""

    def add_agent(self, name: str, channel: Any, handle: Callable[[Any], Awaitable[None]]) -> None:
        async def agent(stream: faust.StreamT[Any]) -> None:
            async for item in stream:
                if not self._failure.done():
                    await self._guarded(handle(item))

        self.agent(channel, name=name)(agent)

    def spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Run beside the agents. An error there stops the app too."""
        task = asyncio.create_task(work)
        self._background.add(task)
        task.add_done_callback(self._background.discard)
        task.add_done_callback(self.watch)
        return task

    def watch(self, finished: asyncio.Future[Any]) -> None:
        if not finished.cancelled() and (error := finished.exception()):
            self.fail(error)

    def fail(self, error: BaseException) -> None:
        if not self._failure.done():
            self._failure.set_result(error)

    async def supervise[Result](self, work: Awaitable[Result]) -> Result:
        """Wait for ``work``, or raise the app's error as soon as it has one."""
        task: asyncio.Future[Any] = asyncio.ensure_future(work)
        try:
            await asyncio.wait([task, self._failure], return_when=asyncio.FIRST_COMPLETED)
            if self._failure.done():
                raise self._failure.result()
            return task.result()
        finally:
            task.cancel()

    async def on_stop(self) -> None:
        for task in list(self._background):
            task.cancel()
        await super().on_stop()

    def _crash(self, reason: BaseException) -> None:
        self.fail(reason)
        super()._crash(reason)

    async def _guarded(self, work: Awaitable[None]) -> None:
        try:
            await work
        except Exception as error:
            self.fail(error)
