"""This module says which roles each public RPC needs. One that is not listed is for the services alone."""

from collections.abc import Collection
from dataclasses import dataclass
from enum import Enum, auto

from google.protobuf.message import Message

from snowsift import names
from snowsift.errors import PermissionDenied
from snowsift.runtime.rpc.callers import ADMIN, ANY_ROLE, INGEST, READ, REVIEW, WRITE, Caller, Role


class Scope(Enum):
    CORPUS = auto()
    """The role is needed in the corpus that the request names, or in some corpus if it names none."""
    SITE = auto()
    """The role is needed in every corpus."""
    CALLER = auto()
    """No role is needed, and the reply depends on who asks."""


@dataclass(frozen=True)
class Rule:
    roles: Collection[Role]
    action: str = ""
    """The access log records the call under this action. Without one, only a refusal is logged."""
    scope: Scope = Scope.CORPUS


_METHODS = {
    Rule(ANY_ROLE): """
        GetOcrInfo GetEmbeddingInfo GetGwasInfo ReadFile Segment SplitTexts Embed CheckCuratedRows
        GetCorpus GetConcept ListConcepts GetTable ListTables GetOperation WaitOperation ListOperations""",
    Rule(ANY_ROLE, "read"): "GetDocument ListDocuments ListImportProblems GetReceipt GetCase ListCases",
    Rule(READ): """
        GetParagraphFilter GetReviewProgress GetModel ListModels ListAffectedModels GetAudit ListAudits
        GetGwasModel ListGwasModels ListGwasArticles FindGwasTerm ScoreCorpus GetThresholdCurve""",
    Rule(READ, "read"): """
        ReadDocument GetDocumentPage RenderDocumentPage GetExcerpt Search ListAnswers ListDisagreements
        ListSections Predict PredictFile ListFindings ListSummaries ListFindingChanges
        ListCaseRows SummarizeCases CountCases ListCaseVerdicts CompareModels ListExclusions
        ExtractArticles GetGwasEntry ListGwasEntries FillFiles ListFilledRows ListFilledCells
        ListRowProblems ListUnmatchedDocuments ListContradictions ListCorrections""",
    Rule(READ, "export"): """
        ExportModel RenderReport ExportGwasModel ReadGwasResults ExportGwasEntries ExportTable
        ListObservations""",
    Rule(REVIEW, "read"): "NextBatch NextAuditBatch NextCase SuggestSeeds SuggestWordings",
    Rule(REVIEW, "answer"): """
        CreateAnswer UndoAnswer CreateCaseVerdict UndoCaseVerdict CreateGwasEntry UpdateGwasEntry
        CreateCorrection UndoCorrection""",
    Rule(REVIEW, "import"): "ImportTable",
    Rule(REVIEW, "change"): "CreateConcept UpdateConcept CreateExclusion DeleteExclusion UpdateTableColumn",
    Rule(REVIEW, "train"): """
        TrainModel MoveThreshold CreateAudit EvaluateModel TrainGwasModel LabelArticles EvaluateGwasRecipe
        CreateConceptFromColumn""",
    Rule(REVIEW, "delete"): "DeleteGwasResults",
    Rule(WRITE, "change"): "CancelOperation",
    Rule(INGEST, "import"): "ImportDocument BatchImportDocuments RetryDocument",
    Rule(INGEST): "ReportImportProblem",
    Rule(INGEST, "change"): "DeleteImportProblem BatchUpdateDocuments BatchUpdateCases",
    Rule(INGEST, "read"): "ListParkedMessages",
    # Imported answers can bear any reviewer's name.
    Rule(ADMIN, "answer"): "ImportAnswers",
    Rule(ADMIN, "import"): "ImportModel ImportGwasModel",
    Rule(ADMIN, "change"): """
        CreateCorpus RenameConcept HoldOutDocuments RebuildIndex TrainParagraphFilter
        EncodeCorpus MergeCases UndoCaseMerge RenameTable""",
    # A corpus under a new name gets what senders address to that name.
    Rule(ADMIN, "change", Scope.SITE): "RenameCorpus",
    Rule(ADMIN, "promote"): "PromoteModel",
    Rule(ADMIN, "delete"): """
        DeleteCorpus DeleteConcept DeleteModel DeleteDocument DeleteParagraphFilter DeleteGwasModel
        DeleteGwasEntry DeleteOperation DeleteCase DeleteTable""",
    Rule(ADMIN): "ListGrants GetSubscription ListSubscriptions",
    Rule(ADMIN, "read"): "ListAccessLog",
    Rule(ADMIN, "manage"): """
        CreateGrant DeleteGrant CreateSubscription UpdateSubscription RestartSubscription
        RotateSubscriptionSecret DeleteSubscription""",
    Rule(ADMIN, "", Scope.SITE): "ListTokens ListPeople",
    Rule(ADMIN, "manage", Scope.SITE): "CreateToken RevokeTokens CreateInvitation SetRoles RemovePerson",
    Rule(ANY_ROLE, "", Scope.CALLER): "GetCaller ListCorpora",
    Rule(ANY_ROLE, "sign-in", Scope.CALLER): "CreateSession EndSession",
}
RULES = {method: rule for rule, methods in _METHODS.items() for method in methods.split()}
ACTIONS = sorted({rule.action for rule in _METHODS} - {""})


def of(service: str, method: str) -> Rule | None:
    return None if ".internal." in service else RULES.get(method)


def resource(request: Message) -> str:
    """Returns the name that a request is about, if any. Refuses one outside every corpus, or in two."""
    by_field = _resources(request)
    if len({corpus_of(name, field) for field, name in by_field.items()}) > 1:
        raise PermissionDenied("A request cannot name resources of two corpora.")
    return next(iter(by_field.values()), "")


def corpus_of(name: str, field: str = "name") -> str:
    return name if name == names.EVERY_CORPUS else names.corpus_of(name, field)


def enforce(rule: Rule | None, caller: Caller, name: str) -> None:
    if caller.is_service:
        return
    if rule is None:
        raise PermissionDenied("Only Snowsift's own services make this call.")
    if rule.scope is Scope.SITE:
        caller.require(names.EVERY_CORPUS, rule.roles)
    elif rule.scope is Scope.CORPUS and name:
        caller.require(corpus_of(name), rule.roles)
    elif rule.scope is Scope.CORPUS and not caller.roles:
        raise PermissionDenied(f"{caller.user} has no role yet. Ask an admin for one.", reason="ROLE_MISSING")


def _resources(request: Message) -> dict[str, str]:
    fields, kind = request.DESCRIPTOR.fields_by_name, request.DESCRIPTOR.name
    by_field = {field: getattr(request, field) for field in ("name", "parent") if field in fields}
    if kind in ("SegmentRequest", "GetCallerRequest") and not by_field["parent"]:
        return {}
    if kind == "CreateCorpusRequest":
        return {"corpus_id": f"corpora/{request.corpus_id}"}  # type: ignore[attr-defined]
    if "shown" in fields and (document := request.shown.document):  # type: ignore[attr-defined]
        by_field["shown.document"] = document
    for field in ("concept", "gwas_entry", "subscription"):
        if field in fields and not by_field:
            by_field[f"{field}.name"] = getattr(request, field).name
    return by_field
