"""This module defines `snowsift serve`, `worker`, `triton-repository` and `triton-tls`."""

import os
import shlex
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from snowsift.cli.session import own_command, settings, tell
from snowsift.client import Client
from snowsift.embedded import Embedded
from snowsift.errors import FailedPrecondition, InvalidArgument, SnowsiftError
from snowsift.runtime import listening
from snowsift.runtime.processes import Registration
from snowsift.runtime.settings import QUEUES, SERVICES, Settings
from snowsift.runtime.telemetry import logs

if TYPE_CHECKING:
    from snowsift.app import Node
    from snowsift.runtime.telemetry.ports import Ports

DRAIN_SECONDS = 10
LINK_SECONDS = 30
MLLP_SECONDS = 60
WEB = "web"


def serve(
    services: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[SERVICE...]", help=f"Any of {', '.join(SERVICES)}, gateway and web. By default all."
        ),
    ] = None,
    listen: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where to serve gRPC. By default 127.0.0.1:50051.")
    ] = "",
    web: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="Where to serve the web page. By default 127.0.0.1:8051.")
    ] = "",
    server: Annotated[
        str, typer.Option(metavar="HOST:PORT", help="The server to call for what does not run here.")
    ] = "",
) -> None:
    """Serve gRPC and the web page until SIGTERM or Ctrl-C. It prints a link that signs you in."""
    from snowsift import app

    config = settings().model_copy(update={"server": server or settings().server})
    chosen, listen = services or [*SERVICES, WEB], listen or config.listen
    hosted, own, lines = [service for service in chosen if service != WEB], "", []
    is_whole = set(hosted) >= set(SERVICES)
    with ExitStack() as stack:
        ports = _ports(config, " ".join(services or ["all"]), stack)
        page = None
        if WEB in chosen:
            from snowsift.web.server import PageServer

            page = PageServer(web or config.web_listen, config)
        mllp = None
        if config.mllp_listen and (app.GATEWAY in hosted or is_whole):
            from snowsift.mllp.listener import MllpListener

            mllp = MllpListener(config)
        if hosted:
            node = _start(config, hosted, listen, stack)
            own = node.own_address if app.GATEWAY in hosted or is_whole else ""
            lines.append(f"Serving {', '.join(hosted)} on {node.address}")
            node.prepare_for_callers()
            node.apply_retention()
        if mllp:
            mllp.start(lambda user: Client(own, home=config.home, tls=False, user=user, timeout=MLLP_SECONDS))
            stack.callback(mllp.stop, DRAIN_SECONDS)
            lines.append(f"Taking HL7 messages over MLLP on {mllp.address}")
        if page:
            behind = own or config.server or listen
            page.start(behind, is_own=bool(own))
            stack.callback(page.stop, DRAIN_SECONDS)
            if is_whole or not config.token:
                _register(config, stack).publish(page=page.url)
                lines += _sign_in_lines(config, page.url, behind, is_own=bool(own), is_whole=is_whole)
            else:
                lines.append(f"Open the web page at {page.url}")
        stack.callback(ports.leaving)
        app.wait_for_signal(lambda: _announce(ports, lines))


def _sign_in_lines(config: Settings, url: str, services: str, *, is_own: bool, is_whole: bool) -> list[str]:
    """Returns the lines that lead to the page. They hold no link where others are likely to read the log."""
    home = f"SNOWSIFT_HOME={shlex.quote(str(config.home))} " if os.environ.get("SNOWSIFT_HOME") else ""
    command = f"{home}{own_command()} sign-in" + ("" if is_whole else f" --server {services}")
    if not (config.token or logs.is_json()):
        tls = False if is_own else None
        with suppress(SnowsiftError), Client(services, tls=tls, timeout=LINK_SECONDS, patience=0) as client:
            return [
                f"Open the web page at {client.link(client.create_owner_link(), url)}",
                f"That link signs you in, once. For another, run: {command}",
            ]
    return [f"Open the web page at {url}", f"For a link that signs you in, run: {command}"]


def _register(config: Settings, stack: ExitStack) -> Registration:
    return stack.enter_context(closing(Registration(config.home, config.token)))


def _ports(config: Settings, process: str, stack: ExitStack) -> "Ports":
    from snowsift.runtime.telemetry.ports import Ports

    return Ports(config, process, stack)


def _announce(ports: "Ports", lines: list[str]) -> None:
    ports.ready()
    for line in lines:
        tell(line)


def _start(config: Settings, services: list[str], listen: str, stack: ExitStack) -> "Node":
    """Starts the services in this process, and leaves it to `stack` to stop them."""
    from snowsift import app

    if not set(services) >= set(SERVICES):
        # With a token of its own it needs no home, which a container may be unable to write.
        registration = None if config.token else _register(config, stack)
        node = app.Node(config, services, listen, registration.token if registration else config.token)
        stack.callback(node.stop, DRAIN_SECONDS)
        if registration:
            registration.publish(node.address, node.own_address)
            stack.callback(registration.close)
        node.start()
        return node
    listening.check(listen, config, has_tls=bool(config.tls_folder or config.mtls_folder))
    embedded = Embedded(config)
    embedded.host(config, listen, config.token)
    if embedded.node is None:
        raise FailedPrecondition(
            f"Another snowsift process is serving {config.home}. End it, or wait for it."
        )
    stack.callback(embedded.close, DRAIN_SECONDS)
    return embedded.node


def worker(
    queues: Annotated[
        list[str] | None,
        typer.Argument(metavar="[QUEUE...]", help=f"Any of {', '.join(QUEUES)} and intake. By default all."),
    ] = None,
    concurrency: Annotated[int, typer.Option(min=1, max=256, help="How many tasks to run at once.")] = 4,
) -> None:
    """Run jobs from the Celery broker until SIGTERM or Ctrl-C."""
    from snowsift import app

    chosen = queues or [*QUEUES, *([app.INTAKE] if settings().intake_url else [])]
    with ExitStack() as stack:
        ports = _ports(settings(), f"worker {' '.join(chosen)}", stack)
        token = settings().token or _register(settings(), stack).token
        config = settings().model_copy(update={"token": token})
        app.work(config, chosen, concurrency, lambda: _announce(ports, [f"Working on {', '.join(chosen)}"]))


def triton_repository(folder: Annotated[Path, typer.Argument(help="The repository's folder.")]) -> None:
    """Write a Triton model repository for the encoder that SNOWSIFT_ENCODER names."""
    from snowsift import dependencies

    dependencies.build_triton_repository(settings(), folder)
    tell(f"Wrote {folder}. Serve it with: tritonserver --model-repository {folder}")


def triton_tls(
    socket: Annotated[Path, typer.Argument(help="The Unix socket on which Triton serves gRPC.")],
    listen: Annotated[str, typer.Option(metavar="HOST:PORT", help="By default 127.0.0.1:50051.")] = "",
) -> None:
    """Serve mutual TLS in front of Triton, so that its certificate can change while it runs."""
    from snowsift.runtime.server import tls_proxy

    config = settings()
    if not config.mtls_folder:
        raise InvalidArgument("Name the folder with the services' certificate in SNOWSIFT_MTLS_FOLDER.")
    listen = listen or config.listen
    tls_proxy.serve(listen, config.mtls_folder, socket, lambda: tell(f"Serving {socket} on {listen}"))
