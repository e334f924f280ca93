"""This module runs PostgreSQL."""

import os
import shutil
import signal
from pathlib import Path

import psycopg
from psycopg import sql

from deploy import programs
from deploy.servers import unprivileged
from deploy.servers.loopback import HOST
from deploy.servers.server import Server

USER = "snowsift"
DATABASE = "snowsift"

_SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",
    "max_connections": "300",
    # An error's message, detail and statement can all quote a patient's record, so only the client gets
    # them. For this setting `log` ranks above `error`: starts, crashes and refused connections are kept.
    "log_min_messages": "log",
    "log_error_verbosity": "terse",
    "log_min_error_statement": "panic",
    # Files in the data folder, so that a kill leaves nothing in /dev/shm.
    "dynamic_shared_memory_type": "mmap",
}


class Postgres(Server):
    name = "postgres"
    refuses_root = True
    # SIGTERM would wait for every client to leave.
    stop_signal = signal.SIGINT

    @staticmethod
    def install() -> Path:
        return programs.install("postgresql", "postgresql 18.*")

    @property
    def url(self) -> str:
        return self.database_url(DATABASE)

    def create_database(self, name: str) -> str:
        """Returns the URL of the database of that name, created empty unless it exists."""
        with self._connect() as connection:
            if not connection.execute("SELECT FROM pg_database WHERE datname = %s", [name]).rowcount:
                connection.execute(sql.SQL("CREATE DATABASE {}").format(sql.Identifier(name)))
        return self.database_url(name)

    def prepare(self) -> None:
        if self._data.exists():
            return
        # Built under another name, so that an interrupted initdb is never taken for a database.
        draft = self.folder / "data.new"
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(0o700)
        password = self.write_private("password", self.secret())
        unprivileged.hand_over(draft, password)
        initdb = [
            str(self.install() / "bin" / "initdb"),
            f"--pgdata={draft}",
            f"--username={USER}",
            f"--pwfile={password}",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            # Needs none of the system's locales, and orders text by code point, as SQLite does.
            "--locale=C",
            "--locale-provider=builtin",
            "--builtin-locale=C.UTF-8",
            "--set=dynamic_shared_memory_type=mmap",
            "--no-sync",
            "--no-instructions",
        ]
        status = self._spawn(initdb, self.environment()).wait()
        password.unlink()
        if status:
            raise self._failure("could not create its data folder")
        draft.rename(self._data)

    def command(self) -> list[str]:
        settings = [f"--{key}={value}" for key, value in _SETTINGS.items()]
        program = self.install() / "bin" / "postgres"
        return [str(program), "-D", str(self._data), "-p", str(self.port()), *settings]

    def environment(self) -> dict[str, str]:
        return {"PATH": os.defpath, "LC_ALL": "C", "TZ": "UTC"}

    def healthy(self) -> bool:
        # initdb cannot make the database, and `url` is no use without it.
        self.create_database(DATABASE)
        return True

    def clean_up(self) -> None:
        # After a kill it names a pid that may linger as a zombie, which would bar the next start.
        (self._data / "postmaster.pid").unlink(missing_ok=True)

    def database_url(self, database: str) -> str:
        return f"postgresql+psycopg://{USER}:{self.secret()}@{HOST}:{self.port()}/{database}"

    @property
    def _data(self) -> Path:
        return self.folder / "data"

    def _connect(self) -> psycopg.Connection:
        return psycopg.connect(
            host=HOST,
            hostaddr=HOST,
            port=self.port(),
            user=USER,
            password=self.secret(),
            dbname="postgres",
            connect_timeout=5,
            autocommit=True,
        )
