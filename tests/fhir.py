"""This module builds FHIR resources for the tests."""

import base64
import json

HOSPITAL = "https://fhir.north.example/r4"


def attached(content, content_type="text/plain", **more):
    data = content.encode() if isinstance(content, str) else content
    return {"contentType": content_type, "data": base64.b64encode(data).decode(), **more}


def resource(kind, **fields):
    return {"resourceType": kind} | {key: value for key, value in fields.items() if value is not None}


def note(*attachments, **fields):
    content = [{"attachment": each} for each in attachments or [attached("The wound is dry.")]]
    defaults = {"id": "n1", "status": "current", "subject": {"reference": "Patient/7"}, "content": content}
    return resource("DocumentReference", **defaults | fields)


def report(**fields):
    return resource("DiagnosticReport", **{"id": "r1", "status": "final"} | fields)


def narrative(markup, status="generated"):
    return {"status": status, "div": f'<div xmlns="http://www.w3.org/1999/xhtml">{markup}</div>'}


def bundle(*items, kind="collection", base="", **fields):
    """An item is a resource, a pair of a full URL and a resource, or an entry."""

    def entry(item):
        if isinstance(item, tuple):
            return {"fullUrl": item[0], "resource": item[1]}
        if "resourceType" not in item:
            return item
        return {"resource": item} | (
            {"fullUrl": f"{base}/{item['resourceType']}/{item['id']}"} if base else {}
        )

    return resource("Bundle", type=kind, entry=list(map(entry, items)), **fields)


def lines(*resources):
    return "".join((each if isinstance(each, str) else json.dumps(each)) + "\n" for each in resources)
