"""Throwaway PostgreSQL servers that have the extension installed."""

import functools
import os
import pwd
import re
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from pathlib import Path

import psycopg

CHECKOUT = Path(__file__).resolve().parents[2]

# PostgreSQL refuses to run as root.
_NOBODY = pwd.getpwnam("nobody")
AS_SERVER_USER = (
    {"user": _NOBODY.pw_uid, "group": _NOBODY.pw_gid, "extra_groups": []}
    if os.geteuid() == 0
    else {}
)


# A command to start servers with, such as valgrind; and the first line of such a checker's report.
WRAPPER = os.environ.get("AUTOLOADER_WRAPPER", "").split()
_REPORT = r"^.*?(?:: runtime error: |ERROR: AddressSanitizer|VALGRIND-BEGIN|^TRAP: )"


def script(name, *args, **environment):
    """Runs one of scripts/, and returns what it prints."""
    command = [CHECKOUT / "scripts" / name, *args]
    return subprocess.check_output(command, env=os.environ | environment, text=True).strip()


@functools.cache
def bindir():
    """Builds the extension, unless AUTOLOADER_BINDIR names an installation that has it."""
    return Path(os.environ.get("AUTOLOADER_BINDIR") or script("stage.sh"))


def shared_folder(prefix):
    """A new temporary folder that the server may write to."""
    folder = Path(tempfile.mkdtemp(prefix=f"autoloader-{prefix}-")).resolve()
    folder.chmod(0o777)
    return folder


def wait_until(condition, timeout=60):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"still false after {timeout} s: {condition}")
        time.sleep(0.02)
    return result


def in_background(work):
    """Starts the work; calling the result waits for it and gives its value or exception."""
    outcome = []

    def run():
        try:
            outcome.append(work())
        except psycopg.Error as error:
            outcome.append(error)

    thread = threading.Thread(target=run)
    thread.start()
    return lambda: thread.join() or outcome[0]


def wait_for_lock_wait(db):
    wait_until(lambda: db.value("SELECT count(*) FROM pg_locks WHERE NOT granted"))


class Session:
    """One connection, in autocommit."""

    def __init__(self, server, dbname="postgres", user="postgres"):
        self.server = server
        self.dbname = dbname
        self.notices = []
        self.connection = psycopg.connect(
            host=str(server.folder),
            dbname=dbname,
            user=user,
            autocommit=True,
            prepare_threshold=None,
            client_encoding="UTF8",
        )
        self.connection.add_notice_handler(
            lambda notice: self.notices.append(
                f"{notice.severity}: {notice.message_primary} {notice.message_detail or ''} "
                f"{notice.message_hint or ''}"
            )
        )

    def execute(self, sql, *args):
        """A dict is sent as jsonb and a Path as text."""
        return self.connection.execute(sql, [_parameter(arg) for arg in args] or None)

    def rows(self, sql, *args):
        return self.execute(sql, *args).fetchall()

    def column(self, sql, *args):
        return [row[0] for row in self.rows(sql, *args)]

    def value(self, sql, *args):
        (value,) = self.column(sql, *args)
        return value

    def copy_into(self, target, path, format=None, query=None, **options):
        """The result's one row, whose columns are attributes."""
        cursor = self.execute(
            "SELECT * FROM autoloader.copy_into(%s, %s, %s, %s, %s)",
            *(target, path, format, options, query),
        )
        cursor.row_factory = psycopg.rows.namedtuple_row
        return cursor.fetchone()

    def types(self, table):
        """The table's column names and types, in order."""
        return dict(
            self.rows(
                "SELECT attname, format_type(atttypid, atttypmod) FROM pg_attribute "
                "WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
                table,
            )
        )

    def another(self, user="postgres"):
        """A second connection to the same database."""
        return Session(self.server, self.dbname, user)

    def close(self):
        self.connection.close()

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.close()


def _parameter(arg):
    if isinstance(arg, dict):
        return psycopg.types.json.Jsonb(arg)
    return str(arg) if isinstance(arg, Path) else arg


class Server:
    """A cluster that listens only on a socket in its own folder."""

    def __init__(self, settings=None, initdb=("--encoding=UTF8",), programs=None):
        self.programs = programs or bindir()
        self.folder = shared_folder("server")
        self.data = self.folder / "data"
        self.log = self.folder / "log"
        self.process = None
        self.run("initdb", "-NU", "postgres", "-Atrust", "--no-locale", *initdb, self.data)
        self.configure(
            {
                "listen_addresses": "",
                "unix_socket_directories": self.folder,
                "fsync": "off",
                "timezone": "UTC",
                "max_worker_processes": 16,
                **(settings or {}),
            }
        )

    def run(self, program, *args):
        """Runs one of PostgreSQL's programs against this server, and returns its output."""
        run = subprocess.run(
            [self.programs / program, *args],
            stdout=subprocess.PIPE,
            cwd=self.folder,
            env={**os.environ, "PGHOST": str(self.folder), "PGUSER": "postgres"},
            text=True,
            **AS_SERVER_USER,
        )
        if run.returncode:
            print(run.stdout)
        run.check_returncode()
        return run.stdout

    def configure(self, settings):
        """Takes effect at the next start."""
        with (self.data / "postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def start(self, environment=None):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(
                [*WRAPPER, self.programs / "postgres", "-D", self.data],
                cwd=self.folder,
                env={
                    **os.environ,
                    "AWS_EC2_METADATA_DISABLED": "true",
                    "no_proxy": "*",
                    **(environment or {}),
                },
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                **AS_SERVER_USER,
            )
        self.wait_until_ready()
        return self

    def wait_until_ready(self):
        def accepts():
            assert self.process.poll() is None, self.log.read_text()
            try:
                self.connect().close()
            except psycopg.OperationalError:
                return False
            return True

        wait_until(accepts)

    def stop(self, immediate=False):
        """An immediate stop is a crash: the next start replays the WAL."""
        if self.process:
            self.process.send_signal(signal.SIGQUIT if immediate else signal.SIGINT)
            self.process.wait(timeout=120)
            self.process = None

    def connect(self, dbname="postgres", user="postgres"):
        return Session(self, dbname, user)

    def crashes(self):
        """The log's reports of processes that died."""
        lines = self.log.read_text(errors="replace").splitlines()
        return [line for line in lines if "terminated by signal" in line or "PANIC:" in line]

    def __enter__(self):
        return self.start()

    def __exit__(self, *error):
        self.stop(immediate=True)
        log = self.log.read_text(errors="replace") if self.log.exists() else ""
        shutil.rmtree(self.folder)
        reports = re.findall(_REPORT + r".*(?:\n.*){,24}", log, re.MULTILINE)
        distinct = {report.splitlines()[0]: report for report in reports}
        assert not reports, "\n\n".join(distinct.values())
