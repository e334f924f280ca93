"""Shards that are damaged or outdated are rebuilt, and models and scores come out as before."""

from snowsift.corpus_access.shards import document_folder, is_damaged
from snowsift.runtime.storage.blobs import Blobs
from tests.support import HARMLESS, UNRECORDED, new_concept, only_on_sqlite, put, review_all

TEXTS = {
    "a.txt": f"{UNRECORDED} {HARMLESS} The geese flew south early.",
    "b.txt": f"There is no documentation of consent. {HARMLESS} The barn was painted red.",
}


def flip_a_vector(shard):
    at = len(shard) // 2
    return shard[:at] + bytes(byte ^ 0x7F for byte in shard[at : at + 100]) + shard[at + 100 :]


def as_released(shard):
    return b"2" + shard[1:-4]


@only_on_sqlite
def test_changed_bytes_are_neither_scored_nor_copied_into_another_shard(client, corpus, settings):
    blobs = Blobs((settings.home / "blobs").as_uri())

    def shard_of(name):
        (key,) = blobs.keys(f"{document_folder(corpus, name)}/shards")
        return key, blobs.get(key)

    for name, text in TEXTS.items():
        put(client, corpus, name, text)
    concept = new_concept(client, corpus, budget=5)
    review_all(client, concept, lambda text: "no documentation" in text)
    client.train(concept)
    findings, sound = list(client.findings(concept)), {name: shard_of(name) for name in TEXTS}
    assert len(findings) == 2

    for (key, shard), change in zip(sound.values(), (flip_a_vector, as_released), strict=True):
        blobs.put(key, change(shard))
    assert is_damaged(shard_of("a.txt")[1])
    put(client, corpus, "copy.txt", TEXTS["a.txt"])
    assert shard_of("copy.txt")[1] == sound["a.txt"][1]
    client.delete_document(corpus, "copy.txt")

    assert list(client.findings(concept)) == findings
    assert {name: shard_of(name) for name in TEXTS} == sound
