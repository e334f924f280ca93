"""This module reads the settings from SNOWSIFT_* environment variables."""

import re
from pathlib import Path
from typing import Annotated, Literal, Self

import platformdirs
from pydantic import (
    BaseModel,
    Field,
    IPvAnyNetwork,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import PydanticCustomError
from pydantic_settings import BaseSettings, SettingsConfigDict, SettingsError

from snowsift import names
from snowsift.errors import InvalidArgument
from snowsift.runtime import origins, tokens
from snowsift.system import cores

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
DEFAULT_HOME = platformdirs.user_data_path("snowsift")
SHORTEST_SECRET = tokens.SHORTEST_SECRET
MAX_CALLS = 128
_HTTPS = r"^(|https://[^/?#]+|http://(localhost|127\.0\.0\.1|\[::1\])(:\d+)?)"


class Inbox(BaseModel, extra="forbid"):
    """An Inbox says where a sender leaves files, where it finds receipts, and which corpora it may fill."""

    url: str = Field(pattern="^(file:///|s3://)")
    outbox: str = Field(pattern="^(file:///|s3://)")
    corpora: list[str]


class MllpSender(BaseModel, extra="forbid"):
    """An MllpSender says how a system that sends HL7 messages is known, and which corpus it fills."""

    corpus: str
    addresses: list[IPvAnyNetwork] = []
    certificate: str = ""
    applications: list[str] = []
    facilities: list[str] = []
    processing_ids: list[str] = []
    merges: bool = True

    @model_validator(mode="after")
    def _checked(self) -> Self:
        if not (self.addresses or self.certificate):
            raise ValueError("a sender needs its addresses, the name on its certificate, or both")
        try:
            names.corpus(f"corpora/{self.corpus}")
        except InvalidArgument as error:
            raise ValueError(error.message.rstrip(".")) from None
        return self


class Settings(BaseSettings):
    # A secret that was put into a file or a Secret often ends with a line break.
    model_config = SettingsConfigDict(
        env_prefix="SNOWSIFT_", env_ignore_empty=True, str_strip_whitespace=True
    )

    home: Path = DEFAULT_HOME
    cache: Path = platformdirs.user_cache_path("snowsift")
    server: str = ""
    listen: str = "127.0.0.1:50051"
    web_listen: str = ""
    token: str = Field(default="", repr=False)
    token_file: Path | None = None
    addresses: dict[str, str] = {}
    max_calls: int = Field(default=MAX_CALLS, ge=1)

    admin_token: str = Field(default="", repr=False)
    cookie_key: str = Field(default="", repr=False, pattern=f"^(.{{{SHORTEST_SECRET},}})?$")
    tls_folder: Path | None = None
    mtls_folder: Path | None = None
    tls_ca: Path | None = None
    tls_by_proxy: bool = False
    web_url: str = Field(default="", pattern=f"{_HTTPS}/?$")
    oidc_issuer: str = Field(default="", pattern=f"{_HTTPS}(/.*)?$")
    oidc_client_id: str = ""
    oidc_client_secret: str = Field(default="", repr=False)
    oidc_audience: str = ""
    oidc_scopes: str = "openid profile email"
    oidc_user_claim: str = "email"
    oidc_groups_claim: str = "groups"

    database_url: str = Field(default="", repr=False)
    blob_url: str = Field(default="", repr=False)
    search_url: str = Field(default="", repr=False)
    broker_url: str = Field(default="", repr=False)
    triton_url: str = ""
    triton_mtls: bool = False
    intake_url: str = Field(default="", repr=False)
    inboxes: dict[str, Inbox] = Field(default={}, repr=False)
    mllp_listen: str = ""
    mllp_senders: dict[Annotated[str, Field(pattern="^[A-Za-z0-9_-]{1,63}$")], MllpSender] = {}
    mllp_client_ca: Path | None = None
    subscription_hosts: list[str] = []

    backup_recipients: str = ""
    backup_identity: str = Field(default="", repr=False)
    keep_jobs_days: int = Field(default=90, ge=0)
    keep_receipts_days: int = Field(default=365, ge=0)
    keep_feed_days: int = Field(default=365, ge=0)
    keep_access_log_days: int = Field(default=0, ge=0)

    encoder: str = "all-MiniLM-L6-v2"
    vectors: Literal["static", "transformer"] = "static"
    other_encoders: list[str] = []
    encoder_exact: bool = False
    deep_encoder: str = ""
    pool_sentences: int = Field(default=250_000, ge=0)
    ocr_language: str = "eng"
    ocr_page_seconds: float = Field(default=120, gt=0)
    threads: int = Field(default_factory=cores.usable, ge=1)
    lease_seconds: float = Field(default=30, ge=1)
    log_level: Literal["DEBUG", "INFO", "WARNING", "ERROR"] = "WARNING"
    log_format: Literal["text", "json"] = "text"
    health_listen: str = ""
    metrics_listen: str = ""
    traces_url: str = Field(default="", repr=False)

    @field_validator("home", "cache")
    @classmethod
    def _absolute(cls, path: Path) -> Path:
        return path.expanduser().absolute()

    @field_validator("subscription_hosts")
    @classmethod
    def _origins(cls, hosts: list[str], info: ValidationInfo) -> list[str]:
        """Returns each host as an origin. A host without a scheme means HTTPS."""
        found = []
        for host in hosts:
            url = host if "://" in host else f"https://{host}"
            try:
                origin = origins.of(url)
            except ValueError as error:
                raise PydanticCustomError("host", f"Each {error}") from None
            if re.search("[/?].", url.partition("://")[2]):
                raise PydanticCustomError("host", "Each must be a host with any port, and no path")
            if origin.scheme == "http" and not (
                re.match(f"{_HTTPS}$", str(origin)) or info.data.get("tls_by_proxy")
            ):
                raise PydanticCustomError("host", "Beyond loopback, http:// needs SNOWSIFT_TLS_BY_PROXY")
            found.append(str(origin))
        return found

    @model_validator(mode="after")
    def _token_from_file(self) -> Self:
        if self.token_file:
            self.token = tokens.FileToken.of(self.token_file)
        return self

    @property
    def simulation_cache(self) -> Path:
        """Returns a separate folder for each precision, so that the two can be compared."""
        return self.cache / "exact" if self.encoder_exact else self.cache

    @classmethod
    def load(cls) -> Self:
        """Reads the environment. An error names the variable, but not its possibly secret value."""
        try:
            return cls()._consistent()
        except ValidationError as error:
            first = error.errors()[0]
            variable, *within = map(str, first["loc"])
            where = " ".join([f"SNOWSIFT_{variable.upper()}", *within])
            insecure = variable in ("web_url", "oidc_issuer")
            cause = "It must be an https:// address" if insecure else first["msg"]
            cause = (
                f"It must have {SHORTEST_SECRET} characters or more" if variable == "cookie_key" else cause
            )
            raise InvalidArgument(f"{where}: {cause}.") from None
        except SettingsError:
            raise InvalidArgument(
                "SNOWSIFT_ADDRESSES, SNOWSIFT_INBOXES, SNOWSIFT_MLLP_SENDERS, SNOWSIFT_OTHER_ENCODERS "
                "and SNOWSIFT_SUBSCRIPTION_HOSTS must be valid JSON."
            ) from None

    def _consistent(self) -> Self:
        for given, needed in (
            ("oidc_issuer", "oidc_client_id"),
            ("triton_mtls", "mtls_folder"),
        ):
            if getattr(self, given) and not getattr(self, needed):
                raise InvalidArgument(f"SNOWSIFT_{given.upper()} needs SNOWSIFT_{needed.upper()} too.")
        return self
