"""Loads from MinIO."""

import statistics
import time

from bench import sides
from bench.data import Shape
from bench.measure import ROUNDS, SCALE, compare, report
from bench.shapes import MIXED
from harness import clouds
from harness.queues import SqsQueue
from harness.server import wait_until

DELAY = 0.02


def curl_into_copy(db, shape, urls, options):
    """One curl fetches the URLs in turn, on one connection."""
    sql = f'COPY target FROM PROGRAM \'curl -sf --noproxy "*" "{urls}"\' (FORMAT csv{options})'
    return sides.statement(db, shape, sql)


def bench_s3_large_csv(db, folder):
    with clouds.run_minio() as port, clouds.S3Bucket(port) as bucket:
        endpoint = f"http://127.0.0.1:{port}"
        bucket.put("large.csv", MIXED.csv(db, folder).read_bytes())
        bucket.make_public()
        bucket.attach(db, endpoint=endpoint)
        compare(
            "A large CSV from MinIO",
            "`curl` piped to `COPY`",
            sides.copy_into(db, MIXED, bucket.url),
            curl_into_copy(db, MIXED, f"{endpoint}/{bucket.name}/large.csv", ", HEADER"),
            goal=2.5,
        )


def bench_s3_small_objects(db, folder):
    count = int(300 * SCALE)
    shape = Shape("pairs", 20, {"file": ("integer", "0"), "n": ("integer", "n")})
    with clouds.run_minio() as port, clouds.S3Bucket(port) as bucket:
        bucket.put_many(
            {f"{file}.csv": "".join(f"{file},{n}\n" for n in range(20)) for file in range(count)}
        )
        bucket.make_public()
        bucket.attach(db)
        bucket.proxy.rule = lambda request: time.sleep(DELAY)
        urls = f"{bucket.endpoint}/{bucket.name}/[0-{count - 1}].csv"
        compare(
            f"{count:,} small objects, 20 ms away",
            "`curl`, one at a time, piped to `COPY`",
            sides.copy_into(db, shape, bucket.url),
            curl_into_copy(db, shape, urls, ""),
            goal=10,
        )


def time_to_notice(db, minio, moto, held):
    """The median seconds from a new object's event to its row, in a bucket that holds others."""
    with clouds.S3Bucket(minio) as bucket:
        queue = SqsQueue(moto, bucket)
        bucket.put_many({f"old/{n}.csv": "n\n0\n" for n in range(held)})
        bucket.attach(db, queue_endpoint=queue.endpoint)
        db.execute("DROP TABLE IF EXISTS noticed; CREATE TABLE noticed (n int)")
        db.execute("CREATE INDEX ON noticed (n)")
        db.execute(
            "SELECT autoloader.create_stream('noticed', %s, options => %s)",
            *(bucket.url, queue.options),
        )
        wait_until(lambda: db.value("SELECT count(*) FROM noticed") == held, timeout=600)
        seconds = []
        for n in range(1, 3 * ROUNDS + 1):
            bucket.put(f"{n}.csv", f"n\n{n}\n")
            start = time.perf_counter()
            queue.announce(f"{n}.csv")
            wait_until(lambda n=n: db.rows("SELECT n FROM noticed WHERE n = %s", n))
            seconds.append(time.perf_counter() - start)
        db.execute("DROP TABLE noticed")
        return statistics.median(seconds)


def bench_s3_notifications(db, folder):
    many = int(2_000 * SCALE)
    with clouds.run_minio() as minio, clouds.run_moto() as moto:
        report(
            f"From event to row, among {many:,} objects",
            "the same among 100",
            time_to_notice(db, minio, moto, many),
            time_to_notice(db, minio, moto, 100),
        )
