"""This module finds the public RPCs in the protos, and says how each one maps to HTTP."""

import pkgutil
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any

from google.longrunning import operations_pb2
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message_factory import GetMessageClass

from snowsift import v1
from snowsift.runtime.rpc.channels import Channel, shape_of

PREFIX = "/v1/"
_ONLY_READ = ("Get", "List", "Wait", "Export", "Read", "Render")


@dataclass(frozen=True)
class Method:
    descriptor: MethodDescriptor

    @property
    def name(self) -> str:
        return str(self.descriptor.name)

    @property
    def verbs(self) -> tuple[str, ...]:
        is_read = self.name.startswith(_ONLY_READ) and not self.descriptor.client_streaming
        return ("GET", "POST") if is_read else ("POST",)

    @property
    def file_field(self) -> str:
        """Returns `chunk` for a call that takes a file, `piece` for one that takes GWAS files, or nothing."""
        fields = self.descriptor.input_type.fields_by_name if self.descriptor.client_streaming else {}
        return next((name for name in ("chunk", "piece") if name in fields), "")

    @property
    def gives_file(self) -> bool:
        return self.descriptor.server_streaming and "chunk" in self.descriptor.output_type.fields_by_name

    @property
    def starts_operation(self) -> bool:
        gives_operation = self.descriptor.output_type is operations_pb2.Operation.DESCRIPTOR
        return gives_operation and self.descriptor.containing_service.file is not operations_pb2.DESCRIPTOR

    def new_request(self) -> Any:
        return GetMessageClass(self.descriptor.input_type)()

    def on(self, channel: Channel) -> Any:
        """Returns the function that makes the call, as a generated stub has it."""
        own = self.descriptor
        return getattr(channel, shape_of(own.client_streaming, own.server_streaming))(
            f"/{own.containing_service.full_name}/{own.name}",
            request_serializer=GetMessageClass(own.input_type).SerializeToString,
            response_deserializer=GetMessageClass(own.output_type).FromString,
        )


@cache
def public_methods() -> dict[str, Method]:
    """Returns the RPCs by their names, which are unique across the services, as in the table of roles."""
    stubs = [each.name for each in pkgutil.iter_modules(v1.__path__) if each.name.endswith("_pb2")]
    modules = [*(import_module(f"{v1.__name__}.{name}") for name in stubs), operations_pb2]
    services = (service for module in modules for service in module.DESCRIPTOR.services_by_name.values())
    methods = {each.name: Method(each) for service in services for each in service.methods}
    del methods["DeleteOperation"]  # The server does not offer it.
    return methods
