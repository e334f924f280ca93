"""One address for callers when services run apart: it passes each public call on to its service."""

from functools import partial
from typing import Any

import grpc
from google.protobuf import symbol_database
from google.protobuf.message_factory import GetMessageClass

from snowsift.common.runtime.channels import Channel


def forward(name: str, channel: Channel, server: grpc.Server) -> None:
    """Serves the gRPC service `name`, whose stubs must have been imported, by calling it on the channel."""
    handlers = {}
    for method in symbol_database.Default().pool.FindServiceByName(name).methods:
        shape = "_".join(
            "stream" if many else "unary" for many in (method.client_streaming, method.server_streaming)
        )
        request = GetMessageClass(method.input_type)
        # Requests are parsed, for the access check. Responses pass as bytes.
        call = getattr(channel, shape)(f"/{name}/{method.name}", request_serializer=request.SerializeToString)
        handler = getattr(grpc, f"{shape}_rpc_method_handler")
        handlers[method.name] = handler(partial(_pass_on, call), request_deserializer=request.FromString)
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(name, handlers)])


def _pass_on(call: Any, request: Any, context: grpc.ServicerContext) -> Any:
    return call(request)
