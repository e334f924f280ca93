"""This module describes the API in OpenAPI 3.0, from the protos' descriptors and comments."""

import ast
import json
from collections.abc import Iterator
from functools import cache
from importlib import import_module, resources
from itertools import pairwise
from typing import Any

from google.longrunning.operations_pb2 import operation_info
from google.protobuf.descriptor import Descriptor, FieldDescriptor

from snowsift.web.api import fields, uploads
from snowsift.web.api.methods import PREFIX, Method, public_methods
from snowsift.web.api.replies import BYTES, JSON, NDJSON

Schema = dict[str, Any]
_TEXT: Schema = {"type": "string"}
_FILE: Schema = {"type": "string", "format": "binary"}
_SCALARS: dict[int, Schema] = {
    FieldDescriptor.CPPTYPE_BOOL: {"type": "boolean"},
    FieldDescriptor.CPPTYPE_STRING: _TEXT,
    FieldDescriptor.CPPTYPE_DOUBLE: {"type": "number", "format": "double"},
    FieldDescriptor.CPPTYPE_FLOAT: {"type": "number", "format": "float"},
    FieldDescriptor.CPPTYPE_INT32: {"type": "integer", "format": "int32"},
    FieldDescriptor.CPPTYPE_UINT32: {"type": "integer", "format": "int64"},
    FieldDescriptor.CPPTYPE_INT64: {"type": "string", "format": "int64"},
    FieldDescriptor.CPPTYPE_UINT64: {"type": "string", "format": "uint64"},
}
_ANY: Schema = {"type": "object", "properties": {"@type": _TEXT}, "additionalProperties": True}
_WELL_KNOWN: dict[str, Schema] = {
    "google.protobuf.Any": _ANY,
    "google.protobuf.Timestamp": {"type": "string", "format": "date-time"},
    "google.protobuf.Duration": {"type": "string", "example": "30s"},
    "google.protobuf.FieldMask": _TEXT,
}
_ERROR_FIELDS = {"code": {"type": "integer"}, "status": _TEXT, "message": _TEXT}
_ERROR: Schema = {
    "type": "object",
    "properties": {
        "error": {
            "type": "object",
            "properties": _ERROR_FIELDS | {"details": {"type": "array", "items": _ANY}},
        }
    },
}
_WAIT: Schema = {
    "name": "Prefer",
    "in": "header",
    "description": "With `wait=SECONDS`, the reply comes once the operation is done, or after that long.",
    "schema": _TEXT,
}
_FILE_TYPES = (BYTES, "application/fhir+json", "x-application/hl7-v2+er7")
_SET_BY_ROUTE = ("chunk", "size_bytes", "file_count", "piece.chunk", "piece.size_bytes")


@cache
def as_file() -> bytes:
    schemas: dict[str, Schema] = {"Error": _ERROR}
    paths = {
        f"{PREFIX}{name}": {verb.lower(): _operation(method, verb, schemas) for verb in method.verbs}
        for name, method in sorted(public_methods().items())
    }
    about = "Each path is a gRPC call of snowsift.v1. A field may also be given in the query, as `a.b=value`."
    document = {
        "openapi": "3.0.3",
        "info": {"title": "Snowsift", "version": "v1", "description": about},
        "servers": [{"url": "/"}],
        "security": [{"token": []}],
        "paths": paths,
        "components": {
            "schemas": schemas,
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }
    return json.dumps(document, indent=1).encode()


def _operation(method: Method, verb: str, schemas: dict[str, Schema]) -> Schema:
    own, service = method.descriptor, method.descriptor.containing_service
    stubs = import_module(f"{_module(service.file.name)}_grpc")
    about = _prose(getattr(getattr(stubs, f"{service.name}Servicer"), own.name).__doc__)
    reply = _reference(own.output_type, schemas)
    content = {JSON: reply}
    if own.server_streaming:
        content = {BYTES: _FILE} if method.gives_file else {JSON: _array(reply), NDJSON: reply}
    responses = {
        "200": _response("The result.", content),
        "default": _response("An error.", {JSON: _named("Error")}),
    }
    operation: Schema = {
        "operationId": own.name + ("ByQuery" if verb == "GET" else ""),
        "tags": [service.name],
        "description": about,
        "parameters": list(_parameters(own.input_type, schemas))
        if verb == "GET" or method.file_field
        else [],
        "responses": responses,
    }
    if method.starts_operation:
        responses["202"] = _response("The operation, which is still running.", content)
        operation["parameters"].append(_WAIT)
        operation["description"] += _result_of(method, schemas)
    if verb == "POST":
        operation["requestBody"] = {"content": _content(_bodies(method, schemas))}
    return operation


def _result_of(method: Method, schemas: dict[str, Schema]) -> str:
    """Adds the schemas of an operation's response and metadata, and returns a sentence that names them."""
    info, pool = (
        method.descriptor.GetOptions().Extensions[operation_info],
        method.descriptor.input_type.file.pool,
    )
    full = [
        each if "." in each else f"snowsift.v1.{each}" for each in (info.response_type, info.metadata_type)
    ]
    for name in full:
        _reference(pool.FindMessageTypeByName(name), schemas)
    return f" The operation's `response` is a {full[0]}, and its `metadata` a {full[1]}."


def _bodies(method: Method, schemas: dict[str, Schema]) -> dict[str, Schema]:
    request = _reference(method.descriptor.input_type, schemas)
    if not method.descriptor.client_streaming:
        return {JSON: request}
    as_json = {JSON: {"oneOf": [request, _array(request)]}}
    if not method.file_field:
        return as_json
    is_gwas = method.file_field == "piece"
    parts = dict.fromkeys(uploads.ROLES, _array(_FILE)) if is_gwas else {uploads.FILE: _FILE}
    raw = dict.fromkeys(
        _FILE_TYPES if "encoding" in method.descriptor.input_type.fields_by_name else [BYTES], _FILE
    )
    return {"multipart/form-data": {"type": "object", "properties": parts}, **raw, **as_json}


def _parameters(kind: Descriptor, schemas: dict[str, Schema], prefix: str = "") -> Iterator[Schema]:
    for field in kind.fields:
        name = prefix + field.name
        if fields.is_scalar(field) and name not in _SET_BY_ROUTE:
            yield {
                "name": name,
                "in": "query",
                "description": _comment(field),
                "schema": _value(field, schemas),
            }
        elif field.message_type and not field.is_repeated and name.count(".") < 2:
            yield from _parameters(field.message_type, schemas, f"{name}.")


def _reference(kind: Descriptor, schemas: dict[str, Schema]) -> Schema:
    """Returns a reference to a message's schema, which it adds with all that it needs."""
    if kind.full_name in _WELL_KNOWN:
        return _WELL_KNOWN[kind.full_name]
    if kind.full_name not in schemas:
        schemas[kind.full_name] = {"type": "object", "description": _comment(kind)}
        schemas[kind.full_name]["properties"] = {
            field.name: _property(field, schemas) for field in kind.fields
        }
    return _named(kind.full_name)


def _property(field: FieldDescriptor, schemas: dict[str, Schema]) -> Schema:
    value = _value(field, schemas)
    # Whatever stands beside a reference is ignored.
    return {**({"allOf": [value]} if "$ref" in value else value), "description": _comment(field)}


def _value(field: FieldDescriptor, schemas: dict[str, Schema]) -> Schema:
    if field.message_type and fields.is_map(field):
        return {
            "type": "object",
            "additionalProperties": _value(field.message_type.fields_by_name["value"], schemas),
        }
    if field.message_type:
        item = _reference(field.message_type, schemas)
    elif field.enum_type:
        item = {"type": "string", "enum": [value.name for value in field.enum_type.values]}
    else:
        item = (
            {"type": "string", "format": "byte"}
            if field.type == field.TYPE_BYTES
            else _SCALARS[field.cpp_type]
        )
    return _array(item) if field.is_repeated else item


def _response(about: str, content: dict[str, Schema]) -> Schema:
    return {"description": about, "content": _content(content)}


def _content(schemas: dict[str, Schema]) -> Schema:
    return {media_type: {"schema": schema} for media_type, schema in schemas.items()}


def _array(item: Schema) -> Schema:
    return {"type": "array", "items": item}


def _named(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _comment(part: Descriptor | FieldDescriptor) -> str:
    file = (part if isinstance(part, Descriptor) else part.containing_type).file
    if not file.package.startswith("snowsift."):
        return ""
    return _comments(_module(file.name)).get(part.full_name.removeprefix(f"{file.package}."), "")


@cache
def _comments(module: str) -> dict[str, str]:
    """Returns a proto's comments by `Message.field`. Descriptors lack them, and the type stubs have them."""

    def within(prefix: str, body: list[ast.stmt]) -> Iterator[tuple[str, str]]:
        for node, following in pairwise([*body, ast.Pass()]):
            match node, following:
                case ast.ClassDef(name=name) | ast.FunctionDef(name=name), _:
                    yield prefix + name, _prose(ast.get_docstring(node))
                    yield from within(f"{prefix}{name}.", node.body)
                case ast.AnnAssign(target=ast.Name(id=name)), ast.Expr(value=ast.Constant(value=str(text))):
                    yield prefix + name, _prose(text)

    package, _, name = module.rpartition(".")
    return dict(within("", ast.parse((resources.files(package) / f"{name}.pyi").read_bytes()).body))


def _module(proto: str) -> str:
    return proto.removesuffix(".proto").removesuffix("_proto").replace("/", ".") + "_pb2"


def _prose(text: str | None) -> str:
    return " ".join((text or "").split())
