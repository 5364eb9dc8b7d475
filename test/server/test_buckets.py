"""What holds for every object store, tried on both protocols."""

import gzip
import time

import pytest
from harness.clouds import clean, listed, total
from harness.loopback import Answer
from psycopg import errors

ODD_KEYS = ["a b.csv", "a+b.csv", "a%20b.csv", "é&<ü>.csv", "q?#=;,'.csv", "x/y z/w.csv"]


def numbers(count):
    return "n\n" + "".join(f"{n}\n" for n in range(count))


def holds_numbers(db, count):
    return db.rows("SELECT count(*), sum(n) FROM t") == [(count, sum(range(count)))]


def test_objects_load_once_whatever_their_keys(db, bucket):
    bucket.put_many({f"in/{key}": f"n\n{n}\n" for n, key in enumerate(ODD_KEYS)})
    bucket.put_many({"in/empty.csv": "", "in/_hidden/a.csv": "n\n9\n", "inner/a.csv": "n\n9\n"})
    bucket.put("in/x_$folder$", "")
    assert db.copy_into("t", f"{bucket.url}/in").files_loaded == len(ODD_KEYS) + 1
    assert holds_numbers(db, len(ODD_KEYS))
    assert db.copy_into("t", f"{bucket.url}//in/./").files_loaded == 0
    assert set(db.column("SELECT path FROM autoloader.cloud_files_state('t')")) == {
        f"{bucket.url}/in/{key}" for key in [*ODD_KEYS, "empty.csv"]
    }


def test_a_listing_and_a_look_up_agree(db, bucket):
    """S3 lists times with milliseconds, and Azure lists ETags without quotes."""
    bucket.put("a.csv", "n\n1\n")
    facts = "SELECT * FROM autoloader.list_files(%s)"
    assert db.rows(facts, bucket.url) == db.rows(facts, f"{bucket.url}/a.csv")
    db.copy_into("t", bucket.url)
    bucket.proxy.requests.clear()
    assert db.copy_into("t", f"{bucket.url}/a.csv")[:2] == (0, 1)
    assert bucket.proxy.reads() == []


def test_an_object_that_is_uploaded_again(db, bucket):
    def load(content):
        bucket.put("a.csv", content)
        db.copy_into("t", bucket.url)
        return db.value("SELECT ingestion_state FROM autoloader.cloud_files_state('t')")

    assert [load(numbers(2)), load(numbers(2)), load(numbers(4))] == ["INGESTED"] * 3
    assert load("n\n7\n") == "CHANGED"
    assert holds_numbers(db, 4)


@pytest.mark.parametrize("key", ["a.csv.gz", "a.csv"])
def test_content_encoding_is_decompressed_once(db, bucket, key):
    bucket.put(key, gzip.compress(numbers(100).encode()), encoding="gzip")
    db.copy_into("t", bucket.url)
    assert holds_numbers(db, 100)


def test_globs_prune_the_listing(db, bucket):
    keys = [f"y={y}/m={m}/{name}" for y in (1, 2) for m in (1, 2) for name in ("a.csv", "b.txt")]
    bucket.put_many(dict.fromkeys([*keys, "other/a.csv"], "n\n1\n"))
    assert listed(db, f"{bucket.url}/y=*/m=2/*.csv") == [
        f"{bucket.url}/y={y}/m=2/a.csv" for y in (1, 2)
    ]
    prefixes = {request.query["prefix"] for request in bucket.proxy.listings()}
    assert prefixes == {"y=", "y=1/", "y=2/", "y=1/m=2/", "y=2/m=2/"}


def test_a_foreign_table_reads_a_bucket(db, bucket):
    bucket.put("in/day=3/a.csv", "n\n1\n")
    db.execute("CREATE FOREIGN TABLE f (n int, day int) SERVER cloud OPTIONS (path 'in')")
    assert db.rows("SELECT * FROM f") == [(1, 3)]


def test_a_path_cannot_leave_its_location(db, bucket):
    bucket.attach(db, url=f"{bucket.url}/in")
    for path in ["", "/inner", "/in/../secret", "/i*"]:
        with pytest.raises(errors.InsufficientPrivilege):
            listed(db, bucket.url + path)
    with pytest.raises(errors.Error):
        db.copy_into("t", f"{bucket.url}/in", files=["x\\..\\..\\secret.csv"])
    assert not [request for request in bucket.proxy.requests if "secret" in request.target]


def test_resets_in_mid_object_are_resumed(db, bucket):
    def cut(request):
        answer = bucket.proxy.forward(request)
        answer.cut_at = 100_000 if len(request.range) > 100_000 else None
        return answer

    content = numbers(200_000)
    bucket.put("a.csv", content)
    bucket.proxy.rule = cut
    assert total(db, bucket.url) == sum(range(200_000))
    assert sum(min(len(read.range), 100_000) for read in bucket.proxy.reads()) < 1.5 * len(content)


def test_throttling_and_server_errors_are_retried(db, bucket):
    statuses = [503, None, 429, 500, 502]
    bucket.put("a.csv", numbers(3))
    bucket.proxy.rule = lambda request: (status := statuses and statuses.pop(0)) and Answer(status)
    db.copy_into("t", f"{bucket.url}/a.csv")
    assert holds_numbers(db, 3) and not statuses


def test_versions_are_never_mixed(db, bucket):
    def replace(request):
        if request.range and request.range.start > 0:
            bucket.put("a.csv", numbers(200_000).replace("1", "2"))

    bucket.put("a.csv", numbers(200_000))
    bucket.proxy.rule = replace
    with pytest.raises(errors.ObjectInUse, match="replaced"):
        total(db, bucket.url)


def test_small_objects_are_fetched_ahead_on_few_connections(db, bucket):
    def overlap(request):
        if request.range:
            waiting.append(request)
            time.sleep(0.05)
            most.append(len(waiting))
            waiting.pop()

    waiting, most = [], []
    bucket.put_many({f"{n:03}.csv": f"n\n{n}\n" for n in range(100)})
    bucket.proxy.rule = overlap
    db.execute("CREATE TABLE t (n int)")
    db.copy_into("t", bucket.url)
    assert holds_numbers(db, 100)
    assert max(most) > 4
    assert len(bucket.proxy.reads()) < 110
    assert len({request.port for request in bucket.proxy.requests}) < 50


def test_clean_source_deletes(db, bucket):
    bucket.put_many({"in/a b.csv": "n\n0\n", "keep.csv": "n\n1\n"})
    clean(db, f"{bucket.url}/in", cleanSource="DELETE")
    assert holds_numbers(db, 1)
    assert bucket.keys() == ["keep.csv"]


def test_clean_source_moves_and_replaces_nothing(db, bucket):
    bucket.put_many({"in/x/a+é.csv": "n\n0\n", "in/b.csv": "n\n1\n", "done/b.csv": "older"})
    clean(db, f"{bucket.url}/in", f"{bucket.url}/done", cleanSource="MOVE")
    assert holds_numbers(db, 2)
    assert bucket.get("done/x/a+é.csv") == b"n\n0\n"
    assert bucket.get("done/b.csv") == b"older"
    assert "in/x/a+é.csv" not in bucket.keys()
    assert b"n\n1\n" in map(bucket.get, bucket.keys())


def test_clean_source_spares_a_newer_version(db, bucket):
    def replace(request):
        if request.method == "HEAD" and request.path.endswith("a.csv"):
            bucket.put("in/a.csv", "n\n5\n")

    bucket.put("in/a.csv", "n\n0\n")
    bucket.proxy.rule = replace
    clean(db, f"{bucket.url}/in", cleanSource="DELETE")
    assert bucket.get("in/a.csv") == b"n\n5\n"


def test_a_move_that_cannot_delete_leaves_one_copy(db, bucket):
    bucket.put("in/a.csv", "n\n0\n")
    bucket.proxy.rule = lambda request: request.method == "DELETE" and Answer(403)
    for _ in range(2):
        clean(db, f"{bucket.url}/in", f"{bucket.url}/done", cleanSource="MOVE")
    assert bucket.keys() == ["done/a.csv", "in/a.csv"]
    assert "access is denied" in db.value("SELECT error FROM autoloader.cloud_files_state('t')")
    bucket.proxy.rule = lambda request: None
    clean(db, f"{bucket.url}/in", f"{bucket.url}/done", cleanSource="MOVE")
    assert bucket.keys() == ["done/a.csv"] and holds_numbers(db, 1)
