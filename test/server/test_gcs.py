"""Google Cloud Storage: MinIO stands in for its XML API, and mocks for the rest."""

import hashlib
import hmac

import pytest
from harness import google
from harness.clouds import KEYS, clean, total
from harness.loopback import Answer
from psycopg import errors


def test_hmac_keys_ask_for_the_stored_bytes(db, gcs):
    gcs.put("in/a.csv", "n\n1\n")
    gcs.attach(db)
    assert db.copy_into("t", f"{gcs.url}/in").files_loaded == 1
    assert db.copy_into("t", f"gcs://{gcs.name}/in/a.csv")[:2] == (0, 1)
    assert {read.headers["Accept-Encoding"] for read in gcs.proxy.reads()} == {"gzip"}


def goog4_signature(request, scope, names):
    headers = "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";"))
    canonical = [request.method, request.path, "", headers, names, hashlib.sha256().hexdigest()]
    digest = hashlib.sha256("\n".join(canonical).encode()).hexdigest()
    key = f"GOOG4{KEYS['secret_access_key']}".encode()
    text = f"GOOG4-HMAC-SHA256\n{request.headers['x-goog-date']}\n{scope}\n{digest}"
    for part in [*scope.split("/"), text]:
        key = hmac.digest(key, part.encode(), "sha256")
    return key.hex()


def test_a_delete_is_bound_to_the_generation(db, gcs):
    def with_generations(request):
        answer = Answer(204) if request.method == "DELETE" else gcs.proxy.forward(request)
        answer.headers["x-goog-generation"] = "17"
        return answer

    gcs.put("in/a.csv", "n\n1\n")
    gcs.attach(db)
    gcs.proxy.rule = with_generations
    clean(db, f"{gcs.url}/in", cleanSource="DELETE")
    (request,) = [request for request in gcs.proxy.requests if request.method == "DELETE"]
    scope = f"{request.headers['x-goog-date'][:8]}/auto/storage/goog4_request"
    names = "host;x-goog-content-sha256;x-goog-date;x-goog-if-generation-match"
    assert request.headers["x-goog-if-generation-match"] == "17"
    assert request.headers["Authorization"] == (
        f"GOOG4-HMAC-SHA256 Credential={KEYS['access_key_id']}/{scope}, SignedHeaders={names}, "
        f"Signature={goog4_signature(request, scope, names)}"
    )


def test_a_service_account_loads_and_moves(db, gcs, serve):
    tokens, elsewhere = serve(google.grant_token), serve(google.grant_token)
    key = google.service_account_key(token_uri=f"{elsewhere.url}/token")
    gcs.put("in/a.csv", "n\n1\n")
    google.take_tokens(gcs)
    gcs.attach(db, {"service_account_key": key}, token_endpoint=tokens.url)
    clean(db, f"{gcs.url}/in", f"{gcs.url}/done", cleanSource="MOVE")
    assert db.column("SELECT n FROM t") == [1]
    assert gcs.keys() == ["done/a.csv"]
    assert elsewhere.requests == []


def test_bad_keys_are_named(db, gcs, serve):
    tokens = serve(lambda request: Answer(400, {"error": "invalid_grant"}))
    for key, cause in [
        ("hunter2", "key is not valid"),
        (google.service_account_key(private_key="hunter2"), "key is not valid"),
        (google.service_account_key(), "key is not accepted"),
    ]:
        gcs.attach(db, {"service_account_key": key}, token_endpoint=tokens.url)
        with pytest.raises(errors.InsufficientPrivilege, match=cause) as error:
            total(db, f"{gcs.url}/in")
        assert "hunter2" not in str(error.value)


def test_the_machines_service_account(machine, gcs, serve, landing):
    tokens = serve(lambda r: google.grant_token(r) if r.body else Answer(body=google.TOKEN))
    gcs.put("a.csv", "n\n1\n")
    google.take_tokens(gcs)
    (landing / "key.json").write_text(google.service_account_key())
    for variables in [{}, {"GOOGLE_APPLICATION_CREDENTIALS": str(landing / "key.json")}]:
        db = machine(**variables)
        gcs.attach_as_machine(db, tokens)
        assert total(db, gcs.url) == 1
    metadata, grant = tokens.requests
    assert metadata.path == "/computeMetadata/v1/instance/service-accounts/default/token"
    assert metadata.headers["Metadata-Flavor"] == "Google"
    assert grant.path == "/token"
