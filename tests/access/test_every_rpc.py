"""Walks every RPC that reflection shows. One that is not named here must be for admins alone."""

import grpc
import pytest
from google.protobuf import symbol_database
from google.protobuf.descriptor_pool import DescriptorPool
from google.protobuf.message_factory import GetMessageClass
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import ProtoReflectionDescriptorDatabase

from snowsift import app
from snowsift.dependencies import Dependencies
from snowsift.runtime.settings import Settings

CORPUS, OTHER = "corpora/walked", "corpora/other"
ABOUT_THE_CALLER = "ListCorpora CreateSession EndSession GetCaller"
WITHOUT_A_CORPUS = "GetOcrInfo GetEmbeddingInfo GetGwasInfo ReadFile SplitTexts Embed CheckCuratedRows"
EVERYONE = f"""{ABOUT_THE_CALLER} {WITHOUT_A_CORPUS} Segment GetCorpus GetConcept ListConcepts GetOperation
    WaitOperation ListOperations GetDocument ListDocuments ListImportProblems GetReceipt GetCase ListCases
    GetTable ListTables"""
READER = f"""{EVERYONE} ReadDocument GetDocumentPage RenderDocumentPage GetExcerpt GetParagraphFilter Search
    ListAnswers ListDisagreements GetReviewProgress GetModel ListModels ListAffectedModels ExportModel
    RenderReport GetAudit ListAudits Predict PredictFile ScoreCorpus ListFindings ListSummaries
    ListFindingChanges GetGwasModel ListGwasModels ExportGwasModel ExtractArticles ListGwasArticles
    ReadGwasResults GetGwasEntry ListGwasEntries ExportGwasEntries FindGwasTerm ListSections
    FillFiles ListFilledRows ListFilledCells ExportTable ListObservations
    ListCaseRows SummarizeCases CountCases ListCaseVerdicts CompareModels GetThresholdCurve ListExclusions
    ListRowProblems ListUnmatchedDocuments ListContradictions ListCorrections"""
ALLOWED = {
    "reader": READER,
    "reviewer": f"""{READER} CreateConcept UpdateConcept SuggestSeeds NextBatch CreateAnswer UndoAnswer
        TrainModel MoveThreshold CreateAudit NextAuditBatch EvaluateModel CancelOperation TrainGwasModel
        LabelArticles EvaluateGwasRecipe DeleteGwasResults CreateGwasEntry UpdateGwasEntry
        NextCase CreateCaseVerdict UndoCaseVerdict SuggestWordings CreateExclusion DeleteExclusion
        ImportTable UpdateTableColumn CreateCorrection UndoCorrection CreateConceptFromColumn""",
    "ingester": f"""{EVERYONE} ImportDocument BatchImportDocuments RetryDocument
        ListParkedMessages CancelOperation
        ReportImportProblem DeleteImportProblem BatchUpdateDocuments BatchUpdateCases""",
}
SITE_ADMIN = (
    "CreateToken ListTokens RevokeTokens CreateInvitation ListPeople SetRoles RemovePerson RenameCorpus"
)
OWNER = "CreateOwnerLink"


@pytest.fixture(scope="module", params=["server", "gateway"])
def channel(request, site, snowsift):
    token = snowsift.environment["SNOWSIFT_TOKEN"]
    gateway = app.Node(Settings(home=snowsift.home, server=site.address), [app.GATEWAY], "127.0.0.1:0", token)
    gateway.start()
    with grpc.insecure_channel(site.address if request.param == "server" else gateway.address) as opened:
        yield opened
    gateway.stop()


@pytest.fixture(scope="module")
def methods(channel):
    database = ProtoReflectionDescriptorDatabase(channel)
    services = [name for name in database.get_services() if not name.startswith("grpc.")]
    found = [each for name in services for each in DescriptorPool(database).FindServiceByName(name).methods]
    assert len(found) > 90
    return found


def outcome(channel, method, token, **headers):
    request = GetMessageClass(method.input_type)()
    fields = method.input_type.fields_by_name
    for field in {"name", "parent"} & set(fields):
        setattr(request, field, CORPUS)
    if method.name == "CreateCorpus":
        request.corpus_id = "walked"
    elif method.name.startswith("CreateConcept"):
        request.concept_id = "walked"
    elif method.name == "GetCaller":
        request.any_of.extend(["ROLE_READER", "ROLE_REVIEWER", "ROLE_INGESTER"])
    elif method.name.startswith(("Update", "StartConcept")):
        getattr(request, method.input_type.fields[0].name).name = f"{CORPUS}/things/a"
    metadata = [(name.replace("_", "-"), value) for name, value in headers.items()]
    metadata += [("authorization", f"Bearer {token}")] if token else []
    call = channel.stream_stream(f"/{method.containing_service.full_name}/{method.name}")
    try:
        list(call(iter([request.SerializeToString()]), metadata=metadata, timeout=60))
    except grpc.RpcError as error:
        return error.code().name
    return "OK"


def let_in(channel, methods, token, **headers):
    outcomes = {each.name: outcome(channel, each, token, **headers) for each in methods}
    assert not {"UNAUTHENTICATED", "INTERNAL", "UNKNOWN"} & set(outcomes.values()), outcomes
    return {name for name, code in outcomes.items() if code != "PERMISSION_DENIED"}


def test_each_is_refused_without_a_valid_token(channel, methods, admin):
    revoked = admin.create_token("admin")
    admin.revoke_token(revoked.token_id)
    for token in ("", "a guess", revoked.secret):
        assert {outcome(channel, each, token) for each in methods} == {"UNAUTHENTICATED"}


@pytest.mark.parametrize("role", ALLOWED)
def test_each_is_refused_to_a_role_that_is_too_weak(channel, methods, token_for, role):
    assert let_in(channel, methods, token_for(CORPUS, role)) == set(ALLOWED[role].split())


def test_an_admin_of_the_corpus_can_do_all_but_manage_the_site(channel, methods, token_for):
    everything = {each.name for each in methods}
    assert let_in(channel, methods, token_for(CORPUS, "admin")) == everything - {*SITE_ADMIN.split(), OWNER}


def test_each_is_refused_to_the_admin_of_another_corpus_whatever_their_headers_claim(
    channel, methods, token_for
):
    claims = {"snowsift_user": "admin", "snowsift_via": "job"}
    free = set(f"{ABOUT_THE_CALLER} {WITHOUT_A_CORPUS}".split()) - {"GetCaller"}
    assert let_in(channel, methods, token_for(OTHER, "admin"), **claims) == free


def test_a_user_without_a_role_can_only_sign_in(channel, methods, token_for):
    assert let_in(channel, methods, token_for()) == set(ABOUT_THE_CALLER.split()) - {"GetCaller"}


def test_the_calls_between_services_are_refused_to_every_user(site, token_for):
    parts = Dependencies.for_maintenance(Settings(listen=site.address))
    servicers = [servicer for service in app.SERVICES for servicer in parts.servicers(service)]
    names = [name for name, _ in map(app.registration, servicers) if ".internal." in name]
    pool = symbol_database.Default().pool
    internal = [each for name in names for each in pool.FindServiceByName(name).methods]
    assert len(internal) > 10
    with grpc.insecure_channel(site.address) as channel:
        assert {outcome(channel, each, "") for each in internal} == {"UNAUTHENTICATED"}
        assert let_in(channel, internal, token_for("-", "admin")) == set()
