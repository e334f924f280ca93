"""A follower of the feed of findings."""

from snowsift.v1.inference_pb2 import FindingChange
from tests.support import without_details


class Mirror:
    """A system that keeps its own copy of a concept's findings from the feed, and checks each entry."""

    def __init__(self, client, corpus, concept):
        self.client, self._corpus, self.concept = client, corpus, concept
        self.cursor, self.etag = 0, ""
        self.findings, self.scored, self.statuses = {}, {}, {}

    def catch_up(self, *, gaps=False):
        """Returns the new changes. Only a restore leaves `gaps`."""
        changes = list(self.client.finding_changes(self._corpus, self.cursor, self.etag))
        for change in changes:
            assert change.cursor > self.cursor if gaps else change.cursor == self.cursor + 1
            self.cursor, self.etag = change.cursor, change.etag
            if not change.concept:
                continue
            if change.kind != FindingChange.KIND_SCORED:
                known = self.findings.pop(change.finding.finding_id, None)
                assert (known is None) == (change.kind == FindingChange.KIND_ADDED)
                if change.kind != FindingChange.KIND_WITHDRAWN:
                    self.findings[change.finding.finding_id] = change.finding
            elif change.summary.status:
                self.scored[change.document_id] = change.summary.model
                self.statuses[change.document_id] = change.summary.status
            else:
                self.scored.pop(change.document_id, None)
                self.statuses.pop(change.document_id, None)
        return changes

    def agrees(self):
        listed = without_details(self.client.findings(self.concept))
        return self.findings == {each.finding_id: each for each in listed}
