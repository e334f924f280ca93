"""The gateway gives callers one address when services run apart, and passes each public call on."""

from functools import partial
from typing import Any

import grpc
from google.protobuf import symbol_database
from google.protobuf.message_factory import GetMessageClass

from snowsift.runtime.rpc.channels import Channel, shape_of


def forward(name: str, channel: Channel, server: grpc.Server) -> None:
    """Serves the gRPC service `name`, whose stubs must have been imported, by calling it on the channel."""
    handlers = {}
    for method in symbol_database.Default().pool.FindServiceByName(name).methods:
        shape = shape_of(method.client_streaming, method.server_streaming)
        # Both are parsed, for the access check and the access log.
        request, response = GetMessageClass(method.input_type), GetMessageClass(method.output_type)
        call = getattr(channel, shape)(
            f"/{name}/{method.name}",
            request_serializer=request.SerializeToString,
            response_deserializer=response.FromString,
        )
        handler = getattr(grpc, f"{shape}_rpc_method_handler")
        handlers[method.name] = handler(
            partial(_pass_on, call), request.FromString, response.SerializeToString
        )
    server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(name, handlers)])


def _pass_on(call: Any, request: Any, context: grpc.ServicerContext) -> Any:
    return call(request)
