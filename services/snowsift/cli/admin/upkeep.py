"""This module defines the commands that work on the stores themselves, and not through a server."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from snowsift.cli.output import Bars, Format, print_rows, say, warn
from snowsift.cli.session import OutputFormat, settings, tell
from snowsift.errors import FailedPrecondition, InvalidArgument, NotFound, os_errors_as
from snowsift.presentation.rows import plain
from snowsift.text.plurals import count

if TYPE_CHECKING:
    from snowsift.dependencies import Dependencies

ROWS_FOR_A_CHECK = 50
_ROTATION_STEPS = {
    1: "Step 1 of 3: the new token and authorities are accepted beside the old. Give the new tls/ca.crt to "
    "the callers that use it. Once every process has the files, run this again.",
    2: "Step 2 of 3: the new token and certificates are in use. Once every process has them, run this again.",
    3: "Step 3 of 3: the old token and certificates are refused by every process that has the files.",
}


def doctor(form: OutputFormat = Format.TABLE) -> None:
    """Check everything that Snowsift depends on and all that it stores, and say how to mend what fails."""
    from snowsift.upkeep.doctor import examine

    results = []
    rows: Counter[str] = Counter()
    for result in examine(settings()):
        results.append(result)
        rows[result.check] += 1
        if form == Format.TABLE and rows[result.check] <= ROWS_FOR_A_CHECK:
            print(plain(f"{'ok' if result.ok else 'FAILED':7}{result.check:22}{result.found}"), flush=True)
            print(f"{'':29}{plain(result.mend)}\n" if result.mend else "", end="")
    if form != Format.TABLE:
        print_rows(map(asdict, results), form, ("check", "ok", "found", "mend"))
    elif max(rows.values()) > ROWS_FOR_A_CHECK:
        say(f"Only the first {ROWS_FOR_A_CHECK} faults of a kind are shown. `--format csv` lists them all.")
    if not all(result.ok for result in results):
        raise typer.Exit(1)


def migrate(
    check: Annotated[
        bool, typer.Option("--check", help="Change nothing, and fail if an earlier release must stop first.")
    ] = False,
) -> None:
    """Bring the database up to this release, and make the first admin from SNOWSIFT_ADMIN_TOKEN."""
    if check:
        from snowsift.runtime.storage import schema

        database = _stores().unmigrated
        is_behind = (not database.file or database.file.exists()) and schema.check_upgrade(database)
        tell("The database can be upgraded now." if is_behind else "The database needs no upgrade.")
        return
    directory = _stores().directory
    tell("The database is up to date.")
    if (secret := settings().admin_token) and directory.make_first_admin(secret):
        tell("SNOWSIFT_ADMIN_TOKEN now signs in as `admin`, who is admin in every corpus.")


def backup(
    folder: Annotated[Path, typer.Argument(help="A new or empty folder for the backup.")],
    encrypt_to: Annotated[
        list[str] | None,
        typer.Option(
            metavar="KEY",
            help="Encrypt it to this public key of age or SSH, or to a file of them. Repeat it for several. "
            "By default SNOWSIFT_BACKUP_RECIPIENTS.",
        ),
    ] = None,
) -> None:
    """Copy the whole store into a new folder. The services can go on running."""
    from snowsift.upkeep import backups

    recipients = encrypt_to or list(filter(None, [settings().backup_recipients]))
    with Bars() as bars:
        made = backups.back_up(_stores(), folder, bars.show, recipients)
    if made.missing_originals:
        warn(f"It lacks {count(made.missing_originals, 'original')}, which a deletion removed meanwhile.")
    if made.faults:
        lacking = f": the blob store lacks {count(made.lost_files, 'file')}" if made.lost_files else ""
        raise FailedPrecondition(
            f"The backup in {folder} is incomplete{lacking}. {backups.listed(made.faults)} "
            "All else is in it, for `snowsift restore --skip-damaged`. "
            "Check SNOWSIFT_BLOB_URL, and run `snowsift doctor`, which says how to mend each file."
        )
    state = (
        "It is encrypted, and lost without its private key"
        if recipients
        else "It holds their text, unencrypted"
    )
    say(f"Backed up {count(made.document_count, 'document')} to {folder}. {state}.")


def restore(
    folder: Annotated[Path, typer.Argument(help="The backup's folder.")],
    skip_damaged: Annotated[
        bool, typer.Option("--skip-damaged", help="Restore what is sound, and leave out damaged files.")
    ] = False,
    identity: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="An encrypted backup's private key. By default SNOWSIFT_BACKUP_IDENTITY."
        ),
    ] = None,
) -> None:
    """Fill an empty store, embedded or a cluster's, from a backup."""
    from snowsift.upkeep import backups

    with os_errors_as(InvalidArgument, "The identity's file cannot be read"):
        key = identity.read_text("ascii", "replace") if identity else settings().backup_identity
    with Bars() as bars:
        made = backups.restore(_stores(), folder, bars.show, skip_damaged=skip_damaged, identity=key)
    if made.faults:
        warn(f"{backups.listed(made.faults)} `snowsift doctor` says how to mend each.")
    if made.missing_originals:
        warn(f"The backup lacked {count(made.missing_originals, 'file')} when it was made.")
    say(f"Restored {count(made.document_count, 'document')}, as they stood at {made.time}.")


def make_secrets(
    folder: Annotated[Path, typer.Argument(help="A private folder for the secrets.")],
    hosts: Annotated[
        list[str] | None, typer.Option("--host", help="A host name for the certificate, beside localhost.")
    ] = None,
    days: Annotated[int, typer.Option(min=1, max=3650, help="How many days the certificates hold.")] = 365,
) -> None:
    """Write tokens, passwords and certificates for an installation. Existing ones are kept."""
    from snowsift.upkeep import secrets

    made = secrets.write(folder, [*(hosts or []), "localhost", "127.0.0.1"], days)
    say(
        f"Wrote {', '.join(made)} in {folder}."
        if made
        else f"{folder} has every secret already. Remove one to have it made again."
    )
    if secrets.TOKEN in made and secrets.ENVIRONMENT not in made:
        say(f"The token is the one in {secrets.ENVIRONMENT}. For a new one, run: snowsift rotate-secrets")


def rotate_secrets(
    folder: Annotated[Path, typer.Argument(help="The folder that make-secrets wrote.")],
    days: Annotated[
        int, typer.Option(min=1, max=3650, help="How many days the new certificates hold.")
    ] = 365,
) -> None:
    """Take the next of three steps that replace the services' token and certificates while they run."""
    from snowsift.upkeep import secrets

    say(_ROTATION_STEPS[secrets.rotate(folder, days)])


def fetch_encoder(
    folder: Annotated[Path, typer.Argument(help="The folder to copy the files into.")],
    url: Annotated[
        str, typer.Option(envvar="ENCODER_URL", help="Where the files are, in the form of SNOWSIFT_BLOB_URL.")
    ],
) -> None:
    """Copy an encoder's files from a bucket into a folder, for SNOWSIFT_ENCODER."""
    from snowsift.runtime.storage.blobs import Blobs

    source, target = Blobs(url, shared=True), Blobs(folder.absolute().as_uri(), shared=True)
    if not (keys := source.keys("")):
        raise NotFound("There is no file at the encoder's URL.")
    for key in keys:
        source.copy_to(target, key)
    tell(f"Copied {count(len(keys), 'file')} to {folder}.")


def _stores() -> "Dependencies":
    from snowsift.dependencies import Dependencies

    if settings().server and not settings().database_url:
        raise InvalidArgument(
            "This command works on the stores, not through a server. Run it with the server's own settings."
        )
    return Dependencies.for_maintenance(settings())
