"""Reads what a model's folder says about the steps around its transformer, as sentence-transformers does."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# In the order in which sentence-transformers joins their results.
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
_USUAL_MAX_TOKENS = 512
# Tokenizers without a limit record a huge number.
_NO_LIMIT = 1_000_000


@dataclass(frozen=True)
class Pipeline:
    transformer: str
    """This subfolder holds the transformer and its tokenizer. It is mostly ""."""
    pooling: tuple[str, ...]
    other_modules: tuple[str, ...]
    """Only an export can run these steps, such as Dense."""
    max_tokens: int
    lower_case: bool
    prompt: str
    pad_id: int
    configured: bool
    """This is false for a bare transformer, whose pooling and length limit are guesses."""


def read_pipeline(folder: Path) -> Pipeline:
    """Reads the steps. Raises ValueError for a model that Snowsift would not run as its authors do."""
    listed = _read(folder / "modules.json") or [{"type": "Transformer", "path": ""}]
    modules = [(module["type"].rpartition(".")[2], module["path"]) for module in listed]
    # Every vector is scaled to length 1 in the end, so that step changes nothing there.
    if modules[-1][0] == "Normalize":
        modules.pop()
    if not modules or modules[0][0] != "Transformer":
        raise ValueError("its first module is not a Transformer")
    transformer = folder / modules[0][1]
    pooling_folder = next((path for kind, path in modules if kind == "Pooling"), "1_Pooling")
    pooling = _read(folder / pooling_folder / "config.json")
    config = _read(transformer / "config.json")
    sentence_config = _read(transformer / "sentence_bert_config.json")
    overall = _read(folder / "config_sentence_transformers.json")
    if overall.get("model_type", "SentenceTransformer") != "SentenceTransformer":
        raise ValueError(f"it is a {overall['model_type']}, not a sentence encoder")
    prompt = (overall.get("prompts") or {}).get(overall.get("default_prompt_name")) or ""
    if prompt and not pooling.get("include_prompt", True):
        raise ValueError("it leaves its prompt out of the pooling")
    others = [kind for kind, _ in modules[1:] if kind != "Pooling"]
    if overall.get("truncate_dim"):
        others.append("Truncate")
    return Pipeline(
        transformer=modules[0][1],
        pooling=_pooling_modes(pooling),
        other_modules=tuple(others),
        max_tokens=sentence_config.get("max_seq_length")
        or _length_limit(config, _read(transformer / "tokenizer_config.json")),
        lower_case=bool(sentence_config.get("do_lower_case")),
        prompt=prompt,
        pad_id=config.get("pad_token_id") or 0,
        configured=bool(sentence_config or pooling),
    )


def _pooling_modes(config: dict[str, Any]) -> tuple[str, ...]:
    named = config.get("pooling_mode") or [mode for flag, mode in _POOLING_FLAGS.items() if config.get(flag)]
    modes = (named,) if isinstance(named, str) else tuple(named)
    if unknown := set(modes) - set(_POOLING_FLAGS.values()):
        raise ValueError(f"its pooling mode {min(unknown)!r} is unknown")
    return modes or ("mean",)


def _length_limit(config: dict[str, Any], tokenizer: dict[str, Any]) -> int:
    limits = (config.get("max_position_embeddings"), tokenizer.get("model_max_length"))
    return min((int(limit) for limit in limits if limit and 0 < limit < _NO_LIMIT), default=_USUAL_MAX_TOKENS)


def _read(path: Path) -> Any:
    try:
        return json.loads(path.read_text(encoding="utf-8"))
    except FileNotFoundError:
        return {}
    except ValueError:
        raise ValueError(f"its {path.name} is not JSON") from None
