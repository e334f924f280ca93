"""This module opens an S3-compatible bucket, and says in an operator's terms why it refuses."""

import os
import re
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, parse_qsl, unquote

from obstore.exceptions import UnknownConfigurationKeyError
from obstore.store import S3Store

from snowsift.errors import InvalidArgument, Unavailable

# The library follows HTTP_PROXY and its kin unless it is given a proxy, so it gets one that no host uses.
_NO_PROXY = {"proxy_url": "http://unused.invalid", "proxy_excludes": "*,0.0.0.0/0,::/0"}
_PROFILE_FILES = {"AWS_SHARED_CREDENTIALS_FILE": "credentials", "AWS_CONFIG_FILE": "config"}
# The library asks for keys again five minutes before they end. botocore's have at least ten left.
_KEYS_HOLD = timedelta(minutes=9)
_NO_PROFILE_KEYS = "The AWS profile gives no keys"
_NO_KEYS = (
    "has no keys, and none came from the machine's or the Pod's role. Put keys in its URL, name an AWS "
    "profile, or open the way to the role's endpoint"
)
_READ = "read a file. It needs s3:GetObject, and s3:ListBucket, without which a missing file is refused too"
_DELETE = "delete a file. It needs s3:DeleteObject"
_RIGHTS = {
    "list request": "list its files. It needs s3:ListBucket",
    "GET": _READ,
    "HEAD": _READ,
    "PUT": "write a file. It needs s3:PutObject",
}
_CAUSES = {
    _NO_PROFILE_KEYS: "gets no keys from the AWS profile. Check it, and sign in again if it uses SSO",
    "NoSuchBucket": "does not exist",
    "redirect without LOCATION|PermanentRedirect|AuthorizationHeaderMalformed|IllegalLocationConstraint": (
        "is in another region{region}. Set `region` in its URL"
    ),
    "InvalidAccessKeyId": "does not know the access key",
    "SignatureDoesNotMatch": "refuses the secret key. In a URL, percent-encode its special characters",
    "ExpiredToken|InvalidToken": "refuses the session token, which may have expired",
    "RequestTimeTooSkewed": "refuses requests because this machine's clock is wrong",
    "InvalidCertificate": "has a certificate that is not trusted. Name its authority in SSL_CERT_FILE",
    "507 Insufficient|StorageFull|QuotaExceeded": "is full",
    "SlowDown": "is busy",
    "kms:": "is encrypted with a key that needs kms:GenerateDataKey and kms:Decrypt",
}


def open_bucket(url: SplitResult) -> S3Store:
    config: dict[str, Any] = dict(parse_qsl(url.query))
    proxy, profile = config.pop("proxy_url", ""), config.pop("profile", "")
    if url.username:
        config |= {"access_key_id": unquote(url.username), "secret_access_key": unquote(url.password or "")}
    elif profile or _has_default_profile(config):
        config = _of_profile(profile or None) | config
    options: Any = {"allow_http": True, "connect_timeout": timedelta(seconds=3), "timeout": "10m"}
    try:
        return S3Store(
            url.hostname,
            prefix=unquote(url.path).strip("/") or None,
            client_options=options | ({"proxy_url": proxy} if proxy else _NO_PROXY),
            # Callers and the job runner retry. The library's own three minutes would outlast their deadlines.
            retry_config={"max_retries": 2, "retry_timeout": timedelta(seconds=5)},
            **config,
        )
    except UnknownConfigurationKeyError:
        raise InvalidArgument(
            "A bucket's URL has an unknown option. It takes endpoint, region, profile and proxy_url."
        ) from None


def is_missing_file(error: Exception) -> bool:
    """Tells a missing file from a missing bucket, which has the same status."""
    return "<Code>NoSuchBucket<" not in str(error)


def outage(bucket: str, error: Exception) -> Unavailable:
    """Returns the cause in our own words, since the library's can hold a file's name."""
    said = str(error)
    region = re.search(r"<Region>([a-z0-9-]{1,40})<", said)
    cause = next((text for sign, text in _CAUSES.items() if re.search(sign, said)), "")
    # The only requests that go elsewhere are those for a role's keys.
    if (asked := re.search(r"Error performing [A-Z]+ (\S+)", said)) and bucket not in asked[1]:
        cause = _NO_KEYS
    elif not cause and re.search("403 Forbidden|401 Unauthorized|AccessDenied", said):
        request = re.search(f"Error performing ({'|'.join(_RIGHTS)})", said)
        cause = f"does not let this key {_RIGHTS[request[1]] if request else _DELETE}"
    elif not cause and (status := re.search(r"status code: (\d{3})", said)):
        cause = f"answered {status[1]}. It may be full"
    text = (cause or "cannot be reached").format(region=f", {region[1]}" if region else "")
    return Unavailable(f"The blob store's bucket {bucket} {text}.")


def _has_default_profile(config: dict[str, Any]) -> bool:
    """Returns whether AWS's own tools would turn to a profile. Keys in the environment come first."""
    if os.environ.get("AWS_ACCESS_KEY_ID") or any(
        re.search("access_key|skip_signature", key) for key in config
    ):
        return False
    folder = Path(os.environ.get("HOME", "/"), ".aws")
    files = (Path(os.environ.get(variable) or folder / name) for variable, name in _PROFILE_FILES.items())
    return bool(os.environ.get("AWS_PROFILE")) or any(map(Path.is_file, files))


def _of_profile(name: str | None) -> dict[str, Any]:
    """Returns a profile's region, endpoint and keys. botocore knows its roles, SSO and credential_process."""
    from botocore.exceptions import BotoCoreError, ClientError
    from botocore.session import Session

    def keys() -> dict[str, Any]:
        # From a new session, so that keys which were replaced in the file are seen.
        try:
            found = Session(profile=name).get_credentials().get_frozen_credentials()
        except (AttributeError, BotoCoreError, ClientError):
            raise ValueError(_NO_PROFILE_KEYS) from None
        return {
            "access_key_id": found.access_key,
            "secret_access_key": found.secret_key,
            "token": found.token,
            "expires_at": datetime.now(UTC) + _KEYS_HOLD,
        }

    try:
        stated = Session(profile=name).get_scoped_config()
    except BotoCoreError:
        raise InvalidArgument(
            f"The AWS profile {name or os.environ.get('AWS_PROFILE', 'default')} is not in ~/.aws/config or "
            "~/.aws/credentials, or that file cannot be parsed."
        ) from None
    variables = {
        "region": ("region", "AWS_REGION", "AWS_DEFAULT_REGION"),
        "endpoint": ("endpoint_url", "AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT"),
    }
    return {"credential_provider": keys} | {
        option: stated[key]
        for option, (key, *overriding) in variables.items()
        if key in stated and not any(map(os.environ.get, overriding))
    }
