"""A follower of the feed of findings."""

from snowsift.v1.inference_pb2 import FindingChange
from tests.support import without_details


class Mirror:
    """A system that keeps its own copy of a concept's findings from the feed, and checks each entry."""

    def __init__(self, client, corpus, concept):
        self._client, self._corpus, self.concept = client, corpus, concept
        self.cursor, self.findings, self.scored = 0, {}, {}

    def catch_up(self):
        changes = list(self._client.finding_changes(self._corpus, self.cursor))
        for change in changes:
            assert change.cursor == self.cursor + 1
            self.cursor = change.cursor
            if change.kind == FindingChange.KIND_SCORED:
                self.scored[change.document_id] = change.summary.model
                continue
            known = self.findings.pop(change.finding.finding_id, None)
            assert (known is None) == (change.kind == FindingChange.KIND_ADDED)
            if change.kind != FindingChange.KIND_WITHDRAWN:
                self.findings[change.finding.finding_id] = change.finding
        return changes

    def agrees(self):
        listed = without_details(self._client.findings(self.concept))
        return self.findings == {each.finding_id: each for each in listed}
