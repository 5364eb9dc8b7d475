"""Streams where io_uring is forbidden, as in most containers, and inotify's watches are used up."""

import subprocess

import harness.server
from harness.server import CHECKOUT, Server
from harness.streams import create_stream, csv_of, expect_ids, land, stream


def test_plain_calls_and_polling_take_over(landing, monkeypatch):
    program = landing / "stingy"
    subprocess.check_call(["cc", "-o", program, CHECKOUT / "test/harness/stingy.c"])
    program.chmod(0o755)
    monkeypatch.setattr(harness.server, "WRAPPER", [program, *harness.server.WRAPPER])
    inbox = landing / "inbox"
    for n in range(300):
        land(inbox / f"{n}.csv", csv_of(n))

    settings = {"autoloader.io_uring": "on", "autoloader.poll_interval": "50ms"}
    with Server(settings) as server, server.connect() as db:
        db.execute("CREATE EXTENSION pg_autoloader")
        create_stream(db, "t", inbox, backfillInterval="1 day")
        expect_ids(db, range(300))
        land(inbox / "later/a.csv", csv_of(*range(300, 200_000)))
        expect_ids(db, range(200_000))
        assert stream(db, "t").health == "ok"
        assert "fs.inotify.max_user_watches is used up" in server.log.read_text()
