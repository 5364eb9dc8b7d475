"""Streams that are fed by SQS, Azure Queue Storage or Pub/Sub."""

import json

import pytest
from harness.clouds import S3Bucket, aws_client
from harness.loopback import Answer, Proxy
from harness.queues import SqsQueue
from harness.server import wait_until
from harness.streams import create_stream, expect, expect_health, run, states, stream

EMPTY_PAGE = "<ListBucketResult/>"


def declare(db, bucket, options):
    db.execute("CREATE TABLE IF NOT EXISTS t (n int, d int)")
    create_stream(db, "t", f"{bucket.url}/in", **options)


def start(db, queue, **options):
    """Returns once the first listing has loaded the row 0."""
    queue.bucket.put("in/0.csv", "n\n0\n")
    declare(db, queue.bucket, queue.options | options)
    wait_for_rows(db, 1)
    queue.bucket.proxy.requests.clear()


def wait_for_rows(db, count):
    """The table is to hold each of the first numbers once."""
    expect(db, lambda: db.column("SELECT n FROM t ORDER BY n"), list(range(count)))


def test_events_load_files_and_stray_messages_do_no_harm(db, queue):
    bucket = queue.bucket
    start(db, queue)
    bucket.put_many({"in/d=1/x y.csv": "n\n1\n", "in/a+b%20é.csv": "n\n2\n"})
    bucket.put_many(dict.fromkeys(["secret.csv", "in/other.csv", "in/_hidden.csv"], "n\n9\n"))
    for text in ["not JSON", "[1, null]", '{"Records": [7, {"eventName": {}}]}', "[" * 5000]:
        queue.send(text)
    queue.announce("in/other.csv", bucket="another-bucket")
    for key in ["secret.csv", "in/../secret.csv", "in/_hidden.csv", "in/gone.csv", "in/0.csv"]:
        queue.announce(key)
    for key in ["in/d=1/x y.csv", "in/a+b%20é.csv"] * 2:
        queue.announce(key)
    expect(db, queue.remaining, 0)
    wait_for_rows(db, 3)
    assert stream(db, "t").health == "ok"
    assert bucket.proxy.listings() == []
    assert not [request for request in bucket.proxy.requests if "secret" in request.target]


def test_the_depth_shows(db, queue):
    start(db, queue)
    expect(db, lambda: stream(db, "t").queue_depth, 0)


def test_the_depth_is_the_services_count(db, pubsub):
    pubsub.unacknowledged |= {"held", "by", "others"}
    start(db, pubsub)
    expect(db, lambda: stream(db, "t").queue_depth, 3)


def test_many_messages(db, queue):
    start(db, queue)
    queue.bucket.put_many({f"in/{n}.csv": f"n\n{n}\n" for n in range(1, 50)})
    for n in range(1, 50):
        queue.announce(f"in/{n}.csv")
    expect(db, queue.remaining, 0)
    wait_for_rows(db, 50)


def test_an_idle_stream_does_not_keep_its_worker_waiting(db, sqs, moto):
    def waits():
        bodies = [json.loads(request.body) for request in proxy.requests]
        return [body["WaitTimeSeconds"] for body in bodies if "WaitTimeSeconds" in body]

    with Proxy(moto) as proxy:
        db.execute(f"ALTER SERVER cloud OPTIONS (SET queue_endpoint '{proxy.url}')")
        start(db, sqs)
        wait_until(lambda: len(waits()) >= 2)
        assert set(waits()) == {0}


def test_a_run_waits_for_messages_that_are_slow_to_come(db, pubsub):
    """A round that brings only a stray message does not end the run either."""
    db.execute("CREATE TABLE t (n int)")
    create_stream(db, "t", f"{pubsub.bucket.url}/in", "manual", **pubsub.options)
    pubsub.is_slow = True
    pubsub.bucket.put("in/1.csv", "n\n1\n")
    pubsub.bucket.proxy.rule = lambda request: request.is_listing and Answer(body=EMPTY_PAGE)
    for _ in range(500):
        pubsub.send("stray")
    pubsub.announce("in/1.csv")
    run(db, "t")
    assert (db.column("SELECT n FROM t"), pubsub.remaining()) == ([1], 0)


def test_a_message_stays_until_its_file_is_recorded(db, sqs):
    start(db, sqs)
    sqs.bucket.put("in/1.csv", "n\n1\n")
    sqs.bucket.proxy.rule = lambda request: Answer(403)
    sqs.announce("in/1.csv")
    wait_until(lambda: stream(db, "t").health != "ok")
    assert sqs.remaining() == 1
    sqs.bucket.proxy.rule = lambda request: None
    expect(db, sqs.remaining, 0)
    wait_for_rows(db, 2)


def test_one_bad_object_does_not_block_the_queue(db, sqs):
    start(db, sqs)
    sqs.bucket.put_many({"in/locked.csv": "n\n9\n", "in/1.csv": "n\n1\n"})
    sqs.bucket.proxy.rule = lambda request: "locked" in request.path and Answer(403)
    for key in ["in/locked.csv", f"in/{'long' * 500}.csv", "in//odd.csv", "in/1.csv"]:
        sqs.announce(key)
    expect(db, sqs.remaining, 0)
    wait_for_rows(db, 2)
    expect_health(db, "t", "access is denied")
    assert set(states(db)) == {"0.csv", "1.csv", "locked.csv"}


def test_backfill_covers_a_lost_event(db, sqs):
    start(db, sqs, backfillInterval="1 second")
    sqs.bucket.put("in/1.csv", "n\n1\n")
    wait_for_rows(db, 2)


def test_switching_modes_reloads_nothing(db, sqs):
    start(db, sqs)
    declare(db, sqs.bucket, {})
    sqs.bucket.put("in/1.csv", "n\n1\n")
    sqs.announce("in/1.csv")
    wait_for_rows(db, 2)
    declare(db, sqs.bucket, sqs.options)
    sqs.bucket.put("in/2.csv", "n\n2\n")
    sqs.announce("in/2.csv")
    expect(db, sqs.remaining, 0)
    wait_for_rows(db, 3)


@pytest.mark.parametrize("through_sns", [False, True])
def test_the_events_that_s3_itself_sends(db, moto, through_sns):
    with S3Bucket(moto) as bucket:
        queue = SqsQueue(moto, bucket)
        target = {"QueueArn": f"arn:aws:sqs:us-east-1:123456789012:{bucket.name}"}
        if through_sns:
            sns = aws_client("sns", moto)
            topic = sns.create_topic(Name=bucket.name)["TopicArn"]
            sns.subscribe(TopicArn=topic, Protocol="sqs", Endpoint=target["QueueArn"])
            target = {"TopicArn": topic}
        kind = "TopicConfigurations" if through_sns else "QueueConfigurations"
        bucket.client.put_bucket_notification_configuration(
            Bucket=bucket.name,
            NotificationConfiguration={kind: [target | {"Events": ["s3:ObjectCreated:*"]}]},
        )
        bucket.attach(db)
        start(db, queue)
        bucket.put("in/d=1/x y.csv", "n\n1\n")
        wait_for_rows(db, 2)
        assert bucket.proxy.listings() == []


def test_eventbridge(db, sqs):
    start(db, sqs)
    sqs.bucket.put_many({"in/a+b.csv": "n\n1\n", "in/c d.csv": "n\n2\n"})
    for key in ["in/a+b.csv", "in/c+d.csv"]:
        detail = {"bucket": {"name": sqs.bucket.name}, "object": {"key": key}}
        sqs.send(json.dumps({"detail-type": "Object Created", "detail": detail}))
    wait_for_rows(db, 3)


def test_cloudevents_and_a_renamed_folder(db, azure_queue):
    start(db, azure_queue)
    azure_queue.bucket.put_many({"in/1.csv": "n\n1\n", "in/renamed/2.csv": "n\n2\n"})
    azure_queue.send(f"[{azure_queue.event('in/1.csv', field='type')}]")
    wait_for_rows(db, 2)
    azure_queue.send(azure_queue.event("in/renamed", kind="DirectoryRenamed"))
    wait_for_rows(db, 3)


def test_a_missing_queue_shows_in_health(db, sqs):
    declare(db, sqs.bucket, sqs.options | {"queueUrl": f"{sqs.url}-none"})
    expect_health(db, "t", "queue does not exist")


def test_an_ordinary_role_cannot_aim_at_another_host_or_queue(db, s3, serve):
    def refusal(cause):
        with db.another("etl") as etl:
            declare(etl, s3, {"useNotifications": True, "queueUrl": f"{elsewhere.url}/1/theirs"})
            expect_health(etl, "t", cause)
            etl.execute("DROP TABLE t")

    elsewhere = serve(lambda request: Answer(404))
    db.execute("CREATE ROLE etl LOGIN; GRANT CREATE ON SCHEMA public TO etl")
    s3.attach(db)
    db.execute("GRANT USAGE ON FOREIGN SERVER cloud TO etl")
    refusal("does not lead to the server's cloud")
    db.execute(f"ALTER SERVER cloud OPTIONS (queue_endpoint '{elsewhere.url}', queues 'a, ours')")
    refusal("not one of the server's")
    assert elsewhere.requests == []
