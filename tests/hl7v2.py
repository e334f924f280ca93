"""Builds HL7 v2 messages for the tests."""

from snowsift.documents.containers.current import current
from snowsift.ocr.reader import Reader


def segment(name, **fields):
    """A segment whose fields are given as f1, f2 and so on."""
    numbered = {int(key[1:]): str(value) for key, value in fields.items()}
    return "|".join([name, *(numbered.get(at, "") for at in range(1, max(numbered, default=0) + 1))])


def obx(value, kind="TX", name="", status="F", **fields):
    return segment("OBX", f1=1, f2=kind, f3=name, f5=value, f11=status, **fields)


def message(kind, *segments, patient="12345^^^NORTH^MR", facility="NORTH", sent="202603011200", charset=""):
    header = f"MSH|^~\\&|EHR|{facility}|||{sent}||{kind}|C{sent}|P|2.5.1||||||{charset}"
    person = segment("PID", f1=1, f3=patient, f5="Quill^Ada", f11="9 Larch Way^^Dunmore")
    return "".join(f"{line}\r" for line in (header, person, segment("PV1", f1=1, f19="V77"), *segments))


def note(event, *lines, number="D1", parent="", stage="AU", edited="", **header):
    txa = segment(
        "TXA", f1=1, f2="DS^Discharge summary", f4="20260227", f8=edited, f12=number, f13=parent, f17=stage
    )
    return message(f"MDM^{event}", txa, *map(obx, lines), **header)


def merge(prior, kept, event="A40", **header):
    return message(f"ADT^{event}", segment("MRG", f1=prior), patient=kept, **header)


def obr(order="R1", test="CXR^Chest film", status="F", reported=""):
    return segment("OBR", f1=1, f3=order, f4=test, f7="202602261015", f22=reported, f25=status)


def result(*lines, status="F", reported="", order="R1", **header):
    return message("ORU^R01", obr(order, status=status, reported=reported), *map(obx, lines), **header)


def current_lines(unpack, *sent):
    found = []
    for source in current(unpack("a.hl7", "".join(sent)).sources):
        with source.file() as path:
            read = Reader().read(path, path.name)
            found += [line.text for page, _ in read for each in page.paragraphs for line in each.lines]
    return found
