"""An ADT message names the cases to merge as the patient's notes name them."""

import pytest

from snowsift.documents.containers.current import skipped
from snowsift.documents.readers.hl7v2 import merges, segments
from tests.hl7v2 import merge, message, note


@pytest.mark.parametrize(
    ("prior", "kept", "expected"),
    [
        ("1", "2^^^NORTH^MR", {"NORTH|1": "NORTH|2"}),
        ("1^^^SOUTH^MR", "2^^^NORTH^MR", {"SOUTH|1": "NORTH|2"}),
        ("E1^^^X~1^^^NORTH", "E2^^^X~2^^^NORTH", {"X|E1": "X|E2", "NORTH|1": "NORTH|2"}),
        ("E1^^^X^PI~1^^^NORTH^PI", "2^^^NORTH^PI~E2^^^X^PI", {"X|E1": "X|E2", "NORTH|1": "NORTH|2"}),
        ("E1^^^X^PI~1^^^NORTH^MR", "E2^^^X^PI~1^^^NORTH^MR", {}),
        ("1^^^H^MR~7^^^H^PI", "2^^^H^MR~5^^^H^PI", {"H|1": "H|2"}),
        ("7^^^H^PI", "2^^^H^MR~5^^^H^PI", {}),
        ("1~7", "2~5", {"NORTH|1": "NORTH|2"}),
        ("1^^^SOUTH^MR", "2^^^NORTH^MR~5^^^SOUTH^PI", {"SOUTH|1": "NORTH|2"}),
        ("1^^^MRN&1.2.4&ISO^MR", "2^^^MRN^MR", {"1.2.4|1": "NORTH/MRN|2"}),
        ("1^^^NORTH~7^^^BCBS^HC~9^^^SSA", "2^^^NORTH~5^^^BCBS^HC~8^^^SSA", {"NORTH|1": "NORTH|2"}),
        ("1^^^NORTH^NMRN", "2^^^NORTH^NMRN", {"NORTH|1": "NORTH|2"}),
        ("1^^^NORTH^MR", "2^^^NORTH&1.2.3&ISO^MR", {"NORTH|1": "1.2.3|2", "1.2.3|1": "1.2.3|2"}),
        ("1^^^NORTH&1.2.3&ISO^MR", "2^^^NORTH^MR", {"1.2.3|1": "NORTH|2", "NORTH|1": "NORTH|2"}),
        ("1^^^NORTH&1.2.4&ISO^MR", "2^^^NORTH&1.2.3&ISO^MR", {"1.2.4|1": "1.2.3|2"}),
        ("1^^^NORTH^MR", "1^^^NORTH^MR^^^20260101~2^^^NORTH^MR", {"NORTH|1": "NORTH|2"}),
        ("1^^^MRN^MR", "2^^^MRN^MR", {"NORTH/MRN|1": "NORTH/MRN|2"}),
        ("7^^^AETNA^MB~9^^^LAB~1^^^NORTH^MR", "8^^^AETNA^MB~2^^^NORTH^MR", {"NORTH|1": "NORTH|2"}),
        ("1^^^NORTH^MR", "1^^^NORTH^MR", {}),
        ("1^^^NORTH^MR", "999^^^SSA^SS", {"": ""}),
        ("999^^^SSA^SS", "2^^^NORTH^MR", {"": ""}),
    ],
)
def test_each_prior_number_goes_to_its_like(prior, kept, expected):
    (sent,) = segments.messages(merge(prior, kept).encode(), "")
    assert dict(merges.pairs(sent)) == expected


@pytest.mark.parametrize("others", ["", note("T02", "No fever.")])
def test_an_import_says_that_it_leaves_a_merge_out(unpack, others):
    assert "leaves out 1 merge of patients" in skipped(unpack("a.hl7", others + merge("1", "2")).sources)
    assert "merge" not in skipped(unpack("a.hl7", others + message("ADT^A01")).sources)
