"""`snowsift serve`, `worker` and `triton-repository`."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated

import typer

from snowsift.cli.output import say
from snowsift.cli.session import settings
from snowsift.common.errors import FailedPrecondition
from snowsift.common.runtime.settings import QUEUES, SERVICES
from snowsift.embedded import Embedded

DRAIN_SECONDS = 10


def serve(
    services: Annotated[
        list[str] | None,
        typer.Argument(metavar="[SERVICE...]", help=f"{', '.join(SERVICES)} or gateway. By default all."),
    ] = None,
    listen: Annotated[str, typer.Option(metavar="HOST:PORT", help="By default 127.0.0.1:50051.")] = "",
) -> None:
    """Serve gRPC until SIGTERM or Ctrl-C."""
    from snowsift import app

    given, listen = settings(), listen or settings().listen
    stop: Callable[[float], None]
    if services and not set(services) >= set(SERVICES):
        node = app.Node(given, services, listen, given.token)
        node.start()
        address, stop = node.address, node.stop
    else:
        embedded = Embedded(given)
        endpoint = embedded.host(given, listen, given.token)
        if endpoint is None:
            raise FailedPrecondition(
                f"Another snowsift process is serving {given.home}. End it, or wait for it."
            )
        address, stop = endpoint.address, embedded.close
    app.wait_for_signal(lambda: say(f"Serving {', '.join(services or SERVICES)} on {address}"))
    stop(DRAIN_SECONDS)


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
    app.work(settings(), chosen, concurrency, lambda: say(f"Working on {', '.join(chosen)}"))


def triton_repository(folder: Path) -> None:
    """Write a Triton model repository for the encoder that SNOWSIFT_ENCODER names."""
    from snowsift import app

    app.build_triton_repository(settings(), folder)
    say(f"Wrote {folder}. Serve it with: tritonserver --model-repository {folder}")
