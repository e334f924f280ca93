"""This module decides which of the allowed senders a connection and a message come from."""

import ipaddress
from collections.abc import Mapping
from typing import Any

from snowsift.documents.readers.hl7v2.segments import Segment
from snowsift.runtime.settings import MllpSender

Senders = Mapping[str, MllpSender]


def of_connection(senders: Senders, host: str, certificate: Mapping[str, Any] | None) -> Senders:
    """Returns the senders that may use this address and this certificate, which TLS has verified."""
    address, names = ipaddress.ip_address(host.partition("%")[0]), _names(certificate or {})
    address = getattr(address, "ipv4_mapped", None) or address
    return {
        name: sender
        for name, sender in senders.items()
        if (not sender.addresses or any(address in network for network in sender.addresses))
        and (not sender.certificate or sender.certificate.lower() in names)
    }


def of_message(senders: Senders, header: Segment) -> str:
    """Returns the name of the first sender that may send such an MSH, or nothing."""

    def fits(allowed: list[str], field: int) -> bool:
        # The second component is an OID, but in MSH-11 a mode.
        given = {header.value(field), header.value(field, 2) if field < 11 else ""} - {""}
        return not allowed or not given.isdisjoint(allowed)

    fitting = (
        name
        for name, each in senders.items()
        if fits(each.applications, 3) and fits(each.facilities, 4) and fits(each.processing_ids, 11)
    )
    return next(fitting, "")


def _names(certificate: Mapping[str, Any]) -> set[str]:
    """Returns a certificate's DNS names, or its common name if it has none."""
    own = {value for kind, value in certificate.get("subjectAltName", ()) if kind == "DNS"}
    subject = (pair for part in certificate.get("subject", ()) for pair in part)
    return {name.lower() for name in own or (value for key, value in subject if key == "commonName")}
