"""Queues of notifications about a bucket: in moto, in Azurite, and a mock of Pub/Sub.

Each has the stream's "options", the server's "endpoint", announce(key) for an event as its cloud
would send it, send(text) for any other message, and remaining(), which counts hidden ones too.
"""

import base64
import json
from urllib.parse import quote_plus
from xml.sax.saxutils import escape

from harness import google
from harness.clouds import ACCOUNT, account_sas, aws_client, azure_call, http_call
from harness.loopback import Answer


class SqsQueue:
    def __init__(self, port, bucket):
        self.bucket = bucket
        self.client = aws_client("sqs", port)
        self.url = self.client.create_queue(
            QueueName=bucket.name, Attributes={"VisibilityTimeout": "2"}
        )["QueueUrl"]
        self.endpoint = f"http://127.0.0.1:{port}"
        self.options = {"useNotifications": True, "queueUrl": self.url}

    def event(self, key, bucket=None):
        s3 = {
            "bucket": {"name": bucket or self.bucket.name},
            "object": {"key": quote_plus(key, "/")},
        }
        return json.dumps({"Records": [{"eventName": "ObjectCreated:Put", "s3": s3}]})

    def announce(self, key, bucket=None):
        self.send(self.event(key, bucket))

    def send(self, text):
        self.client.send_message(QueueUrl=self.url, MessageBody=text)

    def remaining(self):
        names = ["ApproximateNumberOfMessages", "ApproximateNumberOfMessagesNotVisible"]
        answer = self.client.get_queue_attributes(QueueUrl=self.url, AttributeNames=names)
        return sum(map(int, answer["Attributes"].values()))


class AzureQueue:
    def __init__(self, port, container):
        self.port = port
        self.bucket = container
        self.name = container.name
        self.endpoint = f"http://127.0.0.1:{port}/{ACCOUNT}"
        self.options = {"useNotifications": True, "queueName": self.name}
        azure_call(port, "PUT", self.name)

    def event(self, key, bucket=None, kind="BlobCreated", field="eventType"):
        subject = f"/blobServices/default/containers/{bucket or self.name}/blobs/{key}"
        return json.dumps({field: f"Microsoft.Storage.{kind}", "subject": subject, "data": {}})

    def announce(self, key, bucket=None):
        self.send(base64.b64encode(self.event(key, bucket).encode()).decode())

    def send(self, text):
        body = f"<QueueMessage><MessageText>{escape(text)}</MessageText></QueueMessage>"
        azure_call(self.port, "POST", f"{self.name}/messages", body=body.encode())

    def remaining(self):
        answer = http_call(
            self.port, "GET", f"/{ACCOUNT}/{self.name}?comp=metadata&{account_sas()}"
        )
        return int(answer.headers["x-ms-approximate-messages-count"])


class Subscription:
    """Answers for Pub/Sub, and for the one metric of Cloud Monitoring."""

    NAME = "projects/dummy/subscriptions/files"

    def __init__(self, serve, bucket):
        self.bucket = bucket
        self.service = serve(self.answer)
        self.endpoint = self.service.url
        self.options = {"useNotifications": True, "subscription": self.NAME}
        self.waiting = []
        self.unacknowledged = set()
        self.published = 0
        self.is_slow = False  # has nothing for a pull that will not wait, as the real one may

    def announce(self, key, bucket=None):
        attributes = {"bucketId": bucket or self.bucket.name, "objectId": key}
        self.publish({"attributes": attributes | {"eventType": "OBJECT_FINALIZE"}})

    def send(self, text):
        self.publish({"data": base64.b64encode(text.encode()).decode()})

    def remaining(self):
        return len(self.unacknowledged)

    def publish(self, message):
        self.published += 1
        self.unacknowledged.add(f"ack-{self.published}")
        self.waiting.append({"ackId": f"ack-{self.published}", "message": message})

    def answer(self, request):
        if not google.has_token(request):
            return Answer(401, {"error": {"code": 401, "status": "UNAUTHENTICATED"}})
        if request.path == "/v3/projects/dummy/timeSeries":
            assert 'resource.labels.subscription_id="files"' in request.query["filter"]
            point = {"value": {"int64Value": str(self.remaining())}}
            return Answer(body={"timeSeries": [{"points": [point]}]})
        if request.path == f"/v1/{self.NAME}:acknowledge":
            self.unacknowledged -= set(json.loads(request.body)["ackIds"])
            return Answer(body={})
        if request.path != f"/v1/{self.NAME}:pull":
            return Answer(404, {"error": {"code": 404, "status": "NOT_FOUND"}})
        pull = json.loads(request.body)
        if pull.get("returnImmediately") and self.is_slow:
            return Answer(body={})
        if not pull.get("returnImmediately") and not self.waiting:
            self.service.stopping.wait()
        count = min(len(self.waiting), pull["maxMessages"])
        messages = [self.waiting.pop(0) for _ in range(count)]
        return Answer(body={"receivedMessages": messages} if messages else {})
