"""The client is hl7lw and the ACKs are checked by hl7apy. The listener shares no code with either."""

import json
import re
import socket
import ssl
import threading
from contextlib import closing, suppress
from pathlib import Path

import pytest
from hl7apy.parser import parse_message
from hl7lw import MllpClient
from hl7lw.exceptions import MllpConnectionError

from deploy.servers import loopback
from snowsift.client import Client
from snowsift.errors import InvalidArgument
from snowsift.mllp import listener
from snowsift.runtime.settings import Settings
from snowsift.system import watched
from snowsift.upkeep import secrets
from tests.hl7v2 import merge, message, note, obr, obx, result
from tests.support import HARMLESS, UNRECORDED, eventually, idle

HOST = loopback.HOST
PAGE = Path(__file__).parents[2] / "docs" / "integrate" / "mllp.md"


@pytest.fixture
def listen(site, snowsift, corpus):
    """Starts a listener in this process, and returns its port. Senders fill `corpus`."""
    started = []

    def start(*senders, services=site.address, **settings):
        named = {f"s{at}": {"corpus": corpus[8:]} | each for at, each in enumerate(senders or [{}])}
        if not senders:
            named["s0"]["addresses"] = [HOST]
        made = listener.MllpListener(Settings(mllp_listen=f"{HOST}:0", mllp_senders=named, **settings))
        token = snowsift.environment["SNOWSIFT_TOKEN"]
        made.start(lambda user: Client(services, token=token, user=user, patience=0))
        started.append(made)
        return int(made.address.rpartition(":")[2])

    yield start
    for each in started:
        each.stop(10)


def connected(port, context=None):
    client = MllpClient()
    client.connect(HOST, port)
    if context:
        client.socket = context.wrap_socket(client.socket, server_hostname=HOST)
    client.socket.settimeout(120)
    return client


def answer(client):
    ack = parse_message(client.recv().decode())
    assert ack.validate()
    return ack.msa.msa_1.value, ack.msa.msa_2.value, ack.err.err_8.value if ack.err else ""


def send(port, *texts, context=None):
    """Returns the code, the control id and the cause of the last message's ACK. The others must get AA."""
    with closing(connected(port, context)) as client:
        answers = [
            client.send(text if isinstance(text, bytes) else text.encode()) or answer(client)
            for text in texts
        ]
    assert all(code == "AA" for code, *_ in answers[:-1]), answers
    return answers[-1]


def cases(admin, corpus):
    return {case.case_id: case.document_count for case in admin.cases(corpus)}


def test_a_feed_is_stored_corrected_and_withdrawn_and_is_in_the_access_log(listen, admin, corpus):
    port = listen()
    assert send(port, note("T02", HARMLESS)) == ("AA", "C202603011200", "")
    assert admin.document(corpus, "NORTH/EHR|D1").details.case_id == "NORTH|12345"
    edit = note("T08", UNRECORDED, edited="202603021200")
    assert (
        send(port, edit, edit, message("ADT^A01"), result(HARMLESS), result(status="X", reported="2027"))[0]
        == "AA"
    )
    idle(admin, corpus)
    assert admin.read_document(corpus, "NORTH/EHR|D1").text.strip() == UNRECORDED
    states = {each.document_id: each.State.Name(each.state) for each in admin.documents(corpus)}
    assert states == {"NORTH/EHR|D1": "STATE_READ", "NORTH/EHR|R1/CXR": "STATE_WITHDRAWN"}
    entries = eventually(
        lambda: list(admin.access_log(corpus, document_id="NORTH/EHR|R1/CXR", user="mllp s0"))
    )
    assert {(each.action, each.request_id) for each in entries} == {("import", "C202603011200")}


def test_refused_content_gets_ae_with_the_cause_and_loses_no_other_document(listen, admin, corpus):
    port, other = listen(), "9^^^NORTH^MR"
    code, _, cause = send(port, note("T02", HARMLESS), note("T08", UNRECORDED, patient=other))
    assert code == "AE" and cause.startswith(r"The corpus's document NORTH/EHR\F\D1 is another patient's")
    two = message("ORU^R01", obr("R1", status="C"), obx(UNRECORDED), obr("R2"), obx(HARMLESS), patient=other)
    code, _, cause = send(port, result(HARMLESS), two)
    assert code == "AE" and cause.startswith("1 of 2 documents are stored.")
    assert admin.document(corpus, "NORTH/EHR|R2/CXR").details.case_id == "NORTH|9"
    assert all(list(each.case_ids) == ["NORTH|9"] for each in admin.import_problems(corpus))
    damaged = note("T02", "Caf\xe9", number="D2", charset="KLINGON").encode("latin-1")
    code, _, cause = send(port, damaged)
    assert code == "AE" and "MSH-18" in cause


def test_a_bad_frame_is_answered_and_the_connection_goes_on(listen, admin, corpus, monkeypatch):
    monkeypatch.setattr(listener, "MAX_MLLP_BYTES", 100_000)
    with closing(connected(listen())) as client:
        rejected = dict.fromkeys(["hello", "MSH|^~\\&|"], "AR")
        refused = dict.fromkeys([note("T02", "A") * 2, note("T02", "A" * 300_000)], "AE")
        for text, code in (rejected | refused).items():
            client.send(text.encode())
            assert f"MSA|{code}|".encode() in client.recv()
        # Line ends between frames, a frame in pieces, no last line end, and two frames at once.
        first, second = (note("T02", "Fine. " * 15_000, number=id_).encode()[:-1] for id_ in ("D2", "D3"))
        for piece in (b"\r\n\x0b", first, b"\x1c", b"\r\n\x0b" + second + b"\x1c\r"):
            client.socket.sendall(piece)
        received = b""
        while received.count(b"\x1c\r") < 2:
            received += client.socket.recv(4096)
        assert received.count(b"MSA|AA|") == 2
        client.send(f"Lost text.\r{note('T02', 'A')}".encode())
        assert b"MSA|AR|" in client.recv()
        client.socket.sendall(f"POST / HTTP/1.1\r\n\r\n\x0b{note('T02', 'A')}\x1c\r".encode())
        assert b"MSA|AR||A message must stand between" in client.socket.recv(4096)
    assert len(list(admin.documents(corpus))) == 2


def test_an_ack_has_the_delimiters_version_and_character_set_of_its_message(listen):
    text = "MSH#$~\\&#Süd#KH#SNOW#SIFT#2026##ADT$A40#7#T#2.3######8859/1\rPID#1##5\r".encode("latin-1")
    with closing(connected(listen())) as client:
        client.send(text)
        msh, msa, err, _ = (line.split("#") for line in client.recv().decode("latin-1").split("\r"))
    assert msh[1:6] == ["$~\\&", "SNOW", "SIFT", "Süd", "KH"] and msh[10:] == [
        "T",
        "2.3",
        *[""] * 5,
        "8859/1",
    ]
    assert msa[1:3] == ["AE", "7"] and err[1].startswith("$$$101&A merge needs")


def test_a_merge_joins_the_cases_whichever_comes_first(listen, admin, corpus):
    port = listen()

    def letter(patient):
        return note("T02", HARMLESS, number=f"D{patient}", patient=f"{patient}^^^NORTH^MR")

    known = merge("999-99^^^SSA^SS~1^^^NORTH^MR", "2^^^NORTH^MR")
    early, unseen = merge("3", "4^^^NORTH^MR", "A47"), merge("7^^^NORTH", "8^^^NORTH")
    assert send(port, letter(1), letter(2), known, known, early, letter(3), unseen)[0] == "AA"
    assert cases(admin, corpus) == {"NORTH|2": 2, "NORTH|4": 1}
    assert admin.case(corpus, "NORTH|1").aliases[0].creator == "mllp s0"
    code, _, cause = send(port, merge("2^^^NORTH^MR", "1^^^NORTH^MR"))
    assert code == "AE" and "undo that merge first" in cause
    code, _, cause = send(port, merge("1^^^NORTH^MR", "4^^^NORTH^MR"))
    assert code == "AE" and "already been merged" in cause
    admin.undo_case_merge(corpus, "NORTH|1")
    admin.delete_case(corpus, "NORTH|4", force=True)
    code, _, cause = send(port, known, merge("4^^^NORTH^MR", "2^^^NORTH^MR"))
    assert code == "AE" and "deleted" in cause
    assert send(listen({"addresses": [HOST], "merges": False}), merge("1", "2^^^NORTH^MR"))[0] == "AA"
    assert cases(admin, corpus) == {"NORTH|1": 1, "NORTH|2": 1}


def test_a_resend_does_not_repeat_a_merge_that_was_undone_and_one_refusal_stops_no_other(
    listen, admin, corpus
):
    port = listen()
    letters = [note("T02", HARMLESS, number=f"D{each}", patient=f"{each}^^^NORTH") for each in range(1, 7)]
    assert send(port, *letters, merge("1", "2^^^NORTH"))[0] == "AA"
    admin.undo_case_merge(corpus, "NORTH|1")
    assert send(port, merge("1", "2^^^NORTH", sent="202603021200"), merge("3", "4^^^NORTH"))[0] == "AA"
    assert cases(admin, corpus)["NORTH|1"] == 1
    both = merge("3", "2^^^NORTH") + "PID|1||6^^^NORTH\rMRG|5\r"
    code, _, cause = send(port, both)
    assert code == "AE" and cause.startswith("1 of 2 merges are made.")
    assert cases(admin, corpus) == {"NORTH|1": 1, "NORTH|2": 1, "NORTH|4": 2, "NORTH|6": 2}
    assert send(port, merge("77", "2^^^NORTH", "A45"), merge("2", "2^^^NORTH", "A45"))[0] == "AA"
    code, _, cause = send(port, merge("1", "2^^^NORTH", "A45"))
    assert code == "AE" and "moves no visit" in cause
    assert send(port, merge("1^^^NORTH^MR", "999^^^SSA^SS"))[0] == "AE"


def test_what_can_never_be_stored_gets_ae_and_a_training_message_can_be_kept_out(listen):
    code, _, cause = send(listen(), note("T02", "It read MSH|^~\\&|LAB|NORTH."))
    assert code == "AE" and "second MSH" in cause
    port, sent = listen({"addresses": [HOST], "processing_ids": ["P"]}), note("T02", HARMLESS)
    assert [send(port, sent.replace("|P|", f"|{each}|"))[0] for each in ("P", "T", "D^P")] == [
        "AA",
        "AR",
        "AR",
    ]


def test_a_renamed_corpus_is_not_made_anew_and_its_permanent_id_still_serves(listen, admin, corpus):
    port, name, sent = listen(), corpus[8:], note("T02", HARMLESS)
    admin.rename_corpus(corpus, f"{name}-new")
    code, _, cause = send(port, sent)
    assert code == "AR" and "was renamed" in cause
    assert send(listen({"addresses": [HOST], "corpus": f"{name}~2"}), sent)[0] == "AR"
    assert send(listen({"addresses": [HOST], "corpus": f"{name}~1"}), sent)[0] == "AA"
    assert [each.document_count for each in admin.corpora() if name in each.name] == [1]
    admin.rename_corpus(f"{name}-new", name)


def test_only_allowed_senders_get_in(listen, admin, corpus, tmp_path, monkeypatch):
    sent = note("T02", HARMLESS)
    assert send(listen({"addresses": ["127.0.0.2"]}), sent) == (
        "AR",
        "C202603011200",
        "No sender is allowed from 127.0.0.1 with no certificate.",
    )
    assert send(listen({"addresses": ["127.0.0.0/24"], "facilities": ["SOUTH"]}), sent)[0] == "AR"
    for name in ("server", "engine.example", "other.example", "stranger"):
        secrets.write(tmp_path / name, [HOST, "engine.example" if name == "stranger" else name], 1)
    folder = {each.name: each / "tls" for each in tmp_path.iterdir()}
    (tmp_path / "ca").write_bytes(
        b"".join((folder[f"{each}.example"] / "ca.crt").read_bytes() for each in ("engine", "other"))
    )
    port = listen(
        {"certificate": "Engine.example"}, tls_folder=folder["server"], mllp_client_ca=tmp_path / "ca"
    )

    def showing(name):
        context = ssl.create_default_context(cafile=folder["server"] / "ca.crt")
        if name:
            context.load_cert_chain(folder[name] / "tls.crt", folder[name] / "tls.key")
        return context

    assert [send(port, sent, context=showing(name))[0] for name in ("", "other.example")] == ["AR", "AR"]
    with suppress(OSError), connected(port, showing("stranger")).socket as stranger:
        stranger.sendall(b"\x0b" + sent.encode() + b"\x1c\r")
        assert stranger.recv(1) == b""
    assert not list(admin.documents(corpus))
    assert send(port, sent, context=showing("engine.example"))[0] == "AA"
    monkeypatch.setattr(watched, "LOOK_SECONDS", 0)

    def exchange(context, session=None):
        plain = socket.create_connection((HOST, port))
        with context.wrap_socket(plain, server_hostname=HOST, session=session) as secured:
            secured.sendall(b"\x0b" + sent.encode() + b"\x1c\r")
            if b"MSA|AA" not in secured.recv(1000):
                raise ConnectionError
            return secured.session

    engines = [showing("engine.example") for _ in range(2)]
    engines[0].maximum_version = ssl.TLSVersion.TLSv1_2
    sessions = [exchange(each, exchange(each)) for each in engines]
    (tmp_path / "ca").write_bytes((folder["stranger"] / "ca.crt").read_bytes())
    for engine, session in zip(engines, sessions, strict=True):
        with pytest.raises((ConnectionError, ssl.SSLError)):
            exchange(engine, session)
    for _ in range(3):
        secrets.rotate(tmp_path / "server", 1)
    assert send(port, sent, context=showing("stranger"))[0] == "AA"


def test_an_outage_gets_ar(listen):
    with socket.socket() as silent:
        silent.bind((HOST, 0))
        code, _, cause = send(listen(services=f"{HOST}:{silent.getsockname()[1]}"), note("T02", HARMLESS))
    assert code == "AR" and cause.startswith("Not stored. Send it again. Cannot reach")


@pytest.mark.parametrize(
    ("senders", "cause"),
    [
        ({}, "needs the allowed senders"),
        ({"a": {"corpus": "c", "facilities": ["NORTH"]}}, "needs its addresses"),
        ({"a": {"corpus": "c", "certificate": "engine"}}, "SNOWSIFT_MLLP_CLIENT_CA"),
        ({"a": {"corpus": "a b", "addresses": [HOST]}}, "SNOWSIFT_MLLP_SENDERS a"),
    ],
)
def test_it_does_not_open_without_a_sound_list_of_senders(monkeypatch, senders, cause):
    monkeypatch.setenv("SNOWSIFT_MLLP_LISTEN", f"{HOST}:0")
    monkeypatch.setenv("SNOWSIFT_MLLP_SENDERS", json.dumps(senders))
    with pytest.raises(InvalidArgument, match=cause):
        listener.MllpListener(Settings.load())


def test_a_kill_loses_nothing_that_was_acknowledged_and_a_resend_doubles_nothing(site, snowsift, admin):
    port = int(snowsift.environment["SNOWSIFT_MLLP_LISTEN"].rpartition(":")[2])
    texts = {f"NORTH/EHR|K{at}": f"The ward counted {at} beds." for at in range(24)}
    feed = [note("T02", text, number=id_.partition("|")[2]) for id_, text in texts.items()]
    accepted, killer = [], threading.Thread(target=site.kill)
    with closing(connected(port)) as cut_off, suppress(MllpConnectionError):
        cut_off.socket.sendall(b"\x0b" + note("T02", HARMLESS, number="CUT").encode())
        client = connected(port)
        # The messages are all under way, so the server is in the middle of one when it is killed.
        for text in feed:
            client.send(text.encode())
        with client.socket.makefile("rb") as replies, suppress(OSError):
            received = b""
            while byte := replies.read(1):
                if (received := received + byte).endswith(b"\x1c\r"):
                    accepted.append(b"MSA|AA|" in received)
                    received = b""
                    if len(accepted) == 8:
                        killer.start()
    killer.join()
    site.start()
    assert all(accepted) and len(accepted) < len(feed)
    stored = {each.document_id for each in admin.documents("ward")}
    assert set(list(texts)[: len(accepted)]) <= stored
    assert send(port, *feed[len(accepted) - 1 :])[0] == "AA"
    idle(admin, "corpora/ward")
    assert {each.document_id: each.revision for each in admin.documents("ward")} == dict.fromkeys(texts, 1)
    assert {id_: admin.read_document("ward", id_).text.strip() for id_ in texts} == texts


def test_the_example_of_the_docs_runs(listen, admin, corpus, monkeypatch):
    monkeypatch.setenv("SNOWSIFT_MLLP_LISTEN", f"{HOST}:{listen()}")
    exec(re.search("```python\n(.*?)```", PAGE.read_text(), re.DOTALL)[1], {})
    assert admin.document(corpus, "NORTH/EHR|D17").details.type == "Discharge summary"
