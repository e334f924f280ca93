"""Settings, read from SNOWSIFT_* environment variables. docs/settings.md describes each."""

import os
from pathlib import Path
from typing import Literal, Self

import platformdirs
from pydantic import BaseModel, Field, ValidationError, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from snowsift.common.errors import InvalidArgument

SERVICES = (
    "ocr",
    "segmentation",
    "embedding",
    "corpus",
    "search",
    "snowball",
    "training",
    "inference",
    "gwas",
)
QUEUES = ("ingest", "train", "score")


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class Inbox(BaseModel, extra="forbid"):
    """Where a sender leaves files, where it finds its receipts, and the corpora that it may fill."""

    url: str = Field(pattern="^(file:///|s3://)")
    outbox: str = Field(pattern="^(file:///|s3://)")
    corpora: list[str]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="SNOWSIFT_", env_ignore_empty=True)

    home: Path = platformdirs.user_data_path("snowsift")
    cache: Path = platformdirs.user_cache_path("snowsift")
    server: str = ""
    listen: str = "127.0.0.1:50051"
    web_listen: str = ""
    token: str = Field(default="", repr=False)
    addresses: dict[str, str] = {}

    database_url: str = Field(default="", repr=False)
    blob_url: str = Field(default="", repr=False)
    search_url: str = Field(default="", repr=False)
    broker_url: str = Field(default="", repr=False)
    triton_url: str = ""
    intake_url: str = Field(default="", repr=False)
    inboxes: dict[str, Inbox] = Field(default={}, repr=False)

    encoder: str = "all-MiniLM-L6-v2"
    encoder_exact: bool = False
    deep_encoder: str = ""
    ocr_language: str = "eng"
    ocr_page_seconds: float = Field(default=120, gt=0)
    threads: int = Field(default_factory=_cores, ge=1)
    lease_seconds: float = Field(default=30, ge=1)
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "WARNING"

    @field_validator("home", "cache")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().absolute()

    @property
    def simulation_cache(self) -> Path:
        """Apart for each precision, so that the two can be compared."""
        return self.cache / "exact" if self.encoder_exact else self.cache

    @classmethod
    def load(cls) -> Self:
        """The environment's settings. An error names the variable, but not its possibly secret value."""
        try:
            return cls()
        except ValidationError as error:
            first = error.errors()[0]
            variable, *within = map(str, first["loc"])
            where = " ".join([f"SNOWSIFT_{variable.upper()}", *within])
            raise InvalidArgument(f"{where}: {first['msg']}.") from None
        except SettingsError:
            raise InvalidArgument("SNOWSIFT_ADDRESSES and SNOWSIFT_INBOXES must be valid JSON.") from None
