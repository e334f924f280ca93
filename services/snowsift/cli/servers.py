"""`snowsift serve`, `worker` and `triton-repository`."""

from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from snowsift.cli.session import settings, tell
from snowsift.common.errors import FailedPrecondition
from snowsift.common.runtime import listening
from snowsift.common.runtime.settings import QUEUES, SERVICES, Settings
from snowsift.embedded import Embedded

if TYPE_CHECKING:
    from snowsift.app import Node
    from snowsift.common.runtime.telemetry.ports import Ports
    from snowsift.web.server import PageServer

DRAIN_SECONDS = 10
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
    """Serve gRPC and the web page until SIGTERM or Ctrl-C."""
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
            page.start(own or given.server or listen, is_own=bool(own))
            stack.callback(page.stop, DRAIN_SECONDS)
            lines.append(f"Open the web page at {page.url}")
        stack.callback(ports.leaving)
        app.wait_for_signal(lambda: _announce(ports, lines))


def _ports(given: Settings, process: str, stack: ExitStack) -> "Ports":
    from snowsift.common.runtime.telemetry.ports import Ports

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
        node = app.Node(given, services, listen, given.token)
        node.start()
        stack.callback(node.stop, DRAIN_SECONDS)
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
        app.work(
            settings(), chosen, concurrency, lambda: _announce(ports, [f"Working on {', '.join(chosen)}"])
        )


def triton_repository(folder: Path) -> None:
    """Write a Triton model repository for the encoder that SNOWSIFT_ENCODER names."""
    from snowsift import app

    app.build_triton_repository(settings(), folder)
    tell(f"Wrote {folder}. Serve it with: tritonserver --model-repository {folder}")
