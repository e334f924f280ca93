"""`snowsift serve`, `worker` and `triton-repository`."""

import os
import shlex
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from snowsift.cli.session import own_command, settings, tell
from snowsift.client import Client
from snowsift.embedded import Embedded
from snowsift.errors import FailedPrecondition, SnowsiftError
from snowsift.runtime import listening
from snowsift.runtime.processes import Registration
from snowsift.runtime.settings import QUEUES, SERVICES, Settings
from snowsift.runtime.telemetry import logs

if TYPE_CHECKING:
    from snowsift.app import Node
    from snowsift.runtime.telemetry.ports import Ports
    from snowsift.web.server import PageServer

DRAIN_SECONDS = 10
LINK_SECONDS = 30
WEB = "web"


def serve(
    services: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SERVICE...]", help=f"{', '.join(SERVICES)}, gateway or web. By default all."
        ),
    ] = None,
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="For gRPC. By default 127.0.0.1:50051.")
    ] = "",
    web: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="For the page. By default 127.0.0.1:8051.")
    ] = "",
    server: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="The server to call for what does not run here.")
    ] = "",
) -> None:
    """Serve gRPC and the web page until SIGTERM or Ctrl-C. It prints a link that signs you in."""
    from snowsift import app

    given = settings().model_copy(update={"server": server or settings().server})
    chosen, listen = services or [*SERVICES, WEB], listen or given.listen
    hosted, own, lines = [each for each in chosen if each != WEB], "", []
    with ExitStack() as stack:
        ports = _ports(given, " ".join(services or ["all"]), stack)
        page = _page_server(web or given.web_listen, given) if WEB in chosen else None
        if hosted:
            node = _start(given, hosted, listen, stack)
            own = node.own_address if app.GATEWAY in hosted or set(hosted) >= set(SERVICES) else ""
            lines.append(f"Serving {', '.join(hosted)} on {node.address}")
            if given.metrics_listen:
                node.publish_backlog()
            if given.health_listen:
                node.warm_up()
        if page:
            behind = own or given.server or listen
            page.start(behind, is_own=bool(own))
            stack.callback(page.stop, DRAIN_SECONDS)
            is_whole = set(hosted) >= set(SERVICES)
            if is_whole or not given.token:
                _register(given, stack).publish(page=page.url)
                lines += _way_in(given, page.url, behind, is_own=bool(own), is_whole=is_whole)
            else:
                lines.append(f"Open the web page at {page.url}")
        stack.callback(ports.leaving)
        app.wait_for_signal(lambda: _announce(ports, lines))


def _way_in(given: Settings, url: str, services: str, *, is_own: bool, is_whole: bool) -> list[str]:
    """Returns the lines that lead to the page. They hold no link where others are likely to read the log."""
    home = f"SNOWSIFT_HOME={shlex.quote(str(given.home))} " if os.environ.get("SNOWSIFT_HOME") else ""
    command = f"{home}{own_command()} sign-in" + ("" if is_whole else f" --server {services}")
    if not (given.token or logs.is_json()):
        tls = False if is_own else None
        with suppress(SnowsiftError), Client(services, tls=tls, timeout=LINK_SECONDS, patience=0) as client:
            return [
                f"Open the web page at {client.link(client.create_owner_link(), url)}",
                f"That link signs you in, once. For another, run: {command}",
            ]
    return [f"Open the web page at {url}", f"For a link that signs you in, run: {command}"]


def _register(given: Settings, stack: ExitStack) -> Registration:
    return stack.enter_context(closing(Registration(given.home, given.token)))


def _ports(given: Settings, process: str, stack: ExitStack) -> "Ports":
    from snowsift.runtime.telemetry.ports import Ports

    return Ports(given, process, stack)


def _announce(ports: "Ports", lines: list[str]) -> None:
    ports.ready()
    for line in lines:
        tell(line)


def _page_server(listen: str, given: Settings) -> "PageServer":
    from snowsift.web.server import PageServer

    return PageServer(listen, given)


def _start(given: Settings, services: list[str], listen: str, stack: ExitStack) -> "Node":
    """Leaves it to `stack` to stop them."""
    from snowsift import app

    if not set(services) >= set(SERVICES):
        # With a token of its own it needs no home, which a container may be unable to write.
        registration = None if given.token else _register(given, stack)
        node = app.Node(given, services, listen, registration.token if registration else given.token)
        stack.callback(node.stop, DRAIN_SECONDS)
        if registration:
            registration.publish(node.address, node.own_address)
            stack.callback(registration.close)
        node.start()
        return node
    listening.check(listen, given, has_tls=bool(given.tls_folder or given.mtls_folder))
    embedded = Embedded(given)
    embedded.host(given, listen, given.token)
    if embedded.node is None:
        raise FailedPrecondition(f"Another snowsift process is serving {given.home}. End it, or wait for it.")
    stack.callback(embedded.close, DRAIN_SECONDS)
    return embedded.node


def worker(
    queues: Annotated[
        list[str] | None,
        typer.Argument(metavar="[QUEUE...]", help=f"{', '.join(QUEUES)} or intake. By default all."),
    ] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=256, help="How many tasks to run at once.")] = 4,
) -> None:
    """Run jobs from the Celery broker until SIGTERM or Ctrl-C."""
    from snowsift import app

    chosen = queues or [*QUEUES, *([app.INTAKE] if settings().intake_url else [])]
    with ExitStack() as stack:
        ports = _ports(settings(), f"worker {' '.join(chosen)}", stack)
        given = settings().model_copy(
            update={"token": settings().token or _register(settings(), stack).token}
        )
        app.work(given, chosen, concurrency, lambda: _announce(ports, [f"Working on {', '.join(chosen)}"]))


def triton_repository(folder: Path) -> None:
    """Write a Triton model repository for the encoder that SNOWSIFT_ENCODER names."""
    from snowsift import app

    app.build_triton_repository(settings(), folder)
    tell(f"Wrote {folder}. Serve it with: tritonserver --model-repository {folder}")
