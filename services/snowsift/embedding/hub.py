"""Fetches a model from the Hugging Face hub, without the files that will not be used."""

import os
from pathlib import Path, PurePosixPath

from snowsift.embedding.source import DEFAULT_MODEL, DEFAULT_REPOSITORY, DEFAULT_REVISION
from snowsift.errors import FailedPrecondition

_SMALL_FILES = (".json", ".txt", ".model", ".codes")
_OFFLINE_ADVICE = "To work offline, set SNOWSIFT_ENCODER to a folder that holds the model."


class HubModel:
    """A HubModel is one revision of a model. `folder` holds its settings, tokenizer and later downloads."""

    def __init__(self, name: str) -> None:
        os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
        self._name = name
        if name == DEFAULT_MODEL:
            self._repository, self._revision = DEFAULT_REPOSITORY, DEFAULT_REVISION
            self.files = ["config.json", "tokenizer.json", "tokenizer_config.json", "onnx/model.onnx"]
            self._check_reach()
        else:
            self._look_up()
        self.folder = Path()
        self.fetch([file for file in self.files if file.endswith(_SMALL_FILES)])
        if self.folder == Path():
            raise FailedPrecondition(
                f"{name} on the hub is not a text encoder.", reason="ENCODER_UNSUPPORTED"
            )

    def fetch(self, files: list[str]) -> None:
        from huggingface_hub import hf_hub_download

        for file in files:
            try:
                path = hf_hub_download(self._repository, file, revision=self._revision)
            except Exception as error:
                raise self._failure(error) from error
            self.folder = Path(path).parents[len(PurePosixPath(file).parts) - 1]

    def fetch_weights(self) -> None:
        """Fetches the weights for torch: safetensors, and the older form only for a module that has none."""
        safe = [file for file in self.files if file.endswith(".safetensors")]
        covered = {PurePosixPath(file).parent for file in safe}
        older = [
            str(path)
            for path in map(PurePosixPath, self.files)
            if path.match("pytorch_model*.bin") and path.parent not in covered
        ]
        self.fetch(safe + older)

    def _check_reach(self) -> None:
        """Fails at once without a network, where a download would retry for half a minute."""
        from huggingface_hub import get_hf_file_metadata, hf_hub_url, try_to_load_from_cache

        for file in self.files:
            if not try_to_load_from_cache(self._repository, file, revision=self._revision):
                try:
                    get_hf_file_metadata(
                        hf_hub_url(self._repository, file, revision=self._revision), timeout=30
                    )
                except Exception as error:
                    raise self._failure(error) from error
                return

    def _look_up(self) -> None:
        from huggingface_hub import HfApi

        # As in sentence-transformers, a bare name is one of its own models.
        self._repository = self._name if "/" in self._name else f"sentence-transformers/{self._name}"
        try:
            details = HfApi().model_info(self._repository, timeout=30)
        except Exception as error:
            raise self._failure(error) from error
        self._revision = details.sha or "main"
        self.files = [file.rfilename for file in details.siblings or ()]

    def _failure(self, error: Exception) -> FailedPrecondition:
        # The hub's client lets its HTTP library's exceptions through, and that library differs by version.
        status = getattr(getattr(error, "response", None), "status_code", None)
        if status in (401, 403, 404):
            return FailedPrecondition(
                f"The encoder {self._name} is not a folder, and the Hugging Face hub does not offer "
                f"{self._repository} (HTTP {status}). "
                "Check SNOWSIFT_ENCODER; a private model needs HF_TOKEN.",
                reason="ENCODER_NOT_FOUND",
            )
        return FailedPrecondition(
            f"The encoder {self._name} could not be downloaded from the Hugging Face hub "
            f"({type(error).__name__}). It is needed only once. {_OFFLINE_ADVICE}",
            reason="ENCODER_NOT_DOWNLOADED",
        )
