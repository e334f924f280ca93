"""In embedded mode, whichever process first needs a store serves it, and the others connect to that one."""

import gc
import sys
import time
from contextlib import closing
from functools import cache
from typing import TYPE_CHECKING

from snowsift.errors import SnowsiftError, Unavailable
from snowsift.runtime.home import Endpoint, Home
from snowsift.runtime.processes import Registration
from snowsift.runtime.settings import SERVICES, Settings

if TYPE_CHECKING:
    from snowsift.app import Node

START_SECONDS = 120


class Embedded:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._home = Home(settings.home)
        self.node: Node | None = None
        self._endpoint: Endpoint | None = None
        self._registration: Registration | None = None

    def locate(self) -> Endpoint:
        """Returns where the store is served. If that server has gone, this process takes over."""
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            # No worker knows this port, so jobs run here.
            alone = self._settings.model_copy(update={"broker_url": "", "tls_folder": None})
            self.host(alone, "127.0.0.1:0")
            if endpoint := self._endpoint or self._home.holder():
                return endpoint
            time.sleep(0.05)
        raise Unavailable(f"Another process holds {self._home.folder}, and does not serve it.")

    def host(self, settings: Settings, listen: str, token: str = "") -> Endpoint | None:
        """Serves the store from this process, unless another does. The token is by default the home's."""
        if self.node is None and self._home.take():
            try:
                self._registration = registration = Registration(self._home.folder, token)
                node = _node_class()(settings, SERVICES, listen, registration.token)
                registration.publish(node.address, node.own_address)
                node.start(sole_runner=not (self._settings.broker_url or settings.database_url))
            except BaseException:
                self.close()
                raise
            self.node, self._endpoint = node, Endpoint(node.own_address, registration.token)
            self._home.publish(self._endpoint)
        return self._endpoint

    def close(self, grace: float = 0) -> None:
        if self._registration:
            self._registration.close()
        if self.node:
            self.node.stop(grace)
            self.node = self._endpoint = None
        self._home.release()


@cache
def _node_class() -> type["Node"]:
    """Imports the services, and keeps the garbage collector from walking their code, then or later."""
    gc.disable()
    try:
        from snowsift.app import Node
    finally:
        gc.freeze()
        gc.enable()
    return Node


def main() -> None:
    """Prints where the store is served, for `snowsift.client`, and serves it if need be until input ends."""
    try:
        with closing(Embedded(Settings.load())) as embedded:
            print(*embedded.locate(), flush=True)
            sys.stdin.read()
    except SnowsiftError as error:
        print("error", error.message, flush=True)


if __name__ == "__main__":
    main()
