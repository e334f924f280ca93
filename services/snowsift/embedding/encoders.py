"""This module finds the encoder that a caller asks for, among those that a site has."""

from collections.abc import Iterator

from snowsift import names
from snowsift.embedding import cache
from snowsift.embedding.encoder import Encoder, Transformer
from snowsift.embedding.local import LocalEncoder
from snowsift.embedding.static import StaticEncoder
from snowsift.errors import FailedPrecondition
from snowsift.runtime.settings import Settings


class Encoders:
    """Encoders holds the site's transformer, earlier ones that corpora need, and their static forms."""

    def __init__(self, transformer: Transformer, settings: Settings) -> None:
        self._settings = settings
        self._transformers = [transformer, *map(self._local, settings.other_encoders)]
        self._statics = [StaticEncoder(each) for each in self._transformers]

    def get(self, wanted: str) -> Encoder:
        """Returns the encoder for `transformer`, `static`, `default` or a fingerprint."""
        wanted = self._settings.vectors if wanted == "default" else wanted or "transformer"
        if wanted in ("static", "transformer"):
            return self._statics[0] if wanted == "static" else self._transformers[0]
        for encoder in self._candidates(wanted):
            if encoder.info.fingerprint == wanted:
                return encoder
        raise FailedPrecondition(
            "This site has no such encoder. Ask for static, transformer or the fingerprint of one.",
            reason="ENCODER_MISMATCH",
        )

    def _candidates(self, fingerprint: str) -> Iterator[Encoder]:
        base = fingerprint.removesuffix(names.STATIC_SUFFIX)
        kind = self._transformers if base == fingerprint else self._statics
        yield from kind
        if prepared := cache.find(base, self._settings.cache):
            self._transformers.append(transformer := self._local(prepared))
            self._statics.append(StaticEncoder(transformer))
            yield from kind

    def _local(self, model: str | cache.PreparedEncoder) -> LocalEncoder:
        settings = self._settings
        return LocalEncoder(model, settings.cache, settings.threads, exact=settings.encoder_exact)
