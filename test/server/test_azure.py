"""Azure against Azurite, with mocks for its token services and for a hierarchical namespace."""

import base64

import pytest
from harness.clouds import ACCOUNT, account_sas, create_server, listed, total
from harness.loopback import Answer
from psycopg import errors

PRINCIPAL = {"tenant_id": "dummy-tenant", "client_id": "dummy-id", "client_secret": "s&cret="}


@pytest.fixture
def tokens(azure, serve):
    """A token service, whose tokens the proxy takes in place of a signature."""

    def check_token(request):
        if request.headers["Authorization"] != "Bearer dummy-token":
            return Answer(401)
        del request.headers["Authorization"]
        request.target += ("&" if request.query else "?") + account_sas()

    azure.put("a.csv", "n\n1\n")
    azure.proxy.rule = check_token
    return serve(lambda request: Answer(body={"access_token": "dummy-token", "expires_in": "3599"}))


def test_all_spellings_are_one_container(db, azure):
    azure.put("in/a.csv", "n\n1\n")
    azure.attach(db, url=f"az://{azure.name}", account_name=ACCOUNT)
    assert db.copy_into("t", f"az://{azure.name}/in").files_loaded == 1
    for url in [
        azure.url,
        f"wasbs://{azure.name}@{ACCOUNT.upper()}.blob.core.windows.net",
        f"az://{ACCOUNT}.blob.core.windows.net/{azure.name}",
    ]:
        assert db.copy_into("t", f"{url}/in")[:2] == (0, 1)


def test_a_short_url_must_fit_one_account(db, azure):
    azure.attach(db)
    create_server(db, "b", url=f"az://{azure.name}", account_name="other", endpoint=azure.endpoint)
    with pytest.raises(errors.AmbiguousParameter):
        listed(db, f"az://{azure.name}")


def test_sas_and_pages(db, azure):
    def shorten_pages(request):
        request.target += "&maxresults=2" if request.is_listing else ""

    azure.put_many({f"{n % 3}/{n}.csv": f"n\n{n}\n" for n in range(9)})
    azure.attach(db, {"sas_token": "?" + account_sas("rl")})
    azure.proxy.rule = shorten_pages
    assert [total(db, azure.url + glob) for glob in ["", "/*/*.csv"]] == [36, 36]
    assert any("marker" in request.query for request in azure.proxy.listings())


def test_folders_are_not_files(db, azure):
    azure.put("in", "", headers={"x-ms-meta-hdi_isfolder": "true"})
    azure.put("in/sub", "", headers={"x-ms-meta-hdi_isfolder": "true"})
    azure.put("in/sub/a.csv", "n\n1\n")
    azure.attach(db)
    assert listed(db, f"{azure.url}/in") == [f"{azure.url}/in/sub/a.csv"]


def test_a_hierarchical_listing_with_an_encoded_name(db, azure):
    blobs = "".join(
        f"<Blob>{name}<Properties><Last-Modified>Thu, 01 Jan 2026 00:00:00 GMT</Last-Modified>"
        f"<Etag>0x1</Etag><ResourceType>{kind}</ResourceType><Content-Length>0</Content-Length>"
        "</Properties></Blob>"
        for name, kind in [
            ("<Name>d</Name>", "directory"),
            ('<Name Encoded="true">d%2Fa+%EF%BF%BF.csv</Name>', "file"),
        ]
    )
    page = f"\ufeff<EnumerationResults><Blobs>{blobs}</Blobs><NextMarker/></EnumerationResults>"
    azure.attach(db)
    azure.proxy.rule = lambda request: Answer(body=page)
    assert listed(db, azure.url) == [f"{azure.url}/d/a+\uffff.csv"]


def test_wrong_credentials_and_containers_are_named(db, azure):
    wrong_sas = account_sas().replace("sig=", "sig=hunter2")
    for mapping, url, cause in [
        ({"account_key": base64.b64encode(b"wrong").decode()}, azure.url, "key, token or network"),
        ({"account_key": "hunter2!"}, azure.url, "not Base64"),
        ({"sas_token": wrong_sas}, azure.url, "key, token or network"),
        ({"access_key_id": "a", "secret_access_key": "hunter2"}, azure.url, "not apply to Azure"),
        (azure.credentials, azure.url.replace("bucket", "none"), "container does not exist"),
    ]:
        azure.attach(db, mapping, url=url)
        with pytest.raises(errors.Error, match=cause):
            db.copy_into("t", f"{url}/in")
    assert "hunter2" not in db.server.log.read_text(errors="replace")


def test_a_service_principal(db, azure, tokens):
    azure.attach(db, PRINCIPAL, token_endpoint=tokens.url)
    assert [total(db, azure.url), total(db, azure.url)] == [1, 1]
    (request,) = tokens.requests
    assert request.path == "/dummy-tenant/oauth2/v2.0/token"
    assert request.form == {
        "grant_type": "client_credentials",
        "scope": "https://storage.azure.com/.default",
        "client_id": "dummy-id",
        "client_secret": "s&cret=",
    }


def test_a_token_is_not_lent_to_a_wrong_secret(db, azure, tokens):
    azure.attach(db, PRINCIPAL, token_endpoint=tokens.url)
    assert total(db, azure.url) == 1
    tokens.answer = lambda request: Answer(401, {"error": "invalid_client"})
    azure.attach(db, PRINCIPAL | {"client_secret": "wrong"}, token_endpoint=tokens.url)
    with pytest.raises(errors.InsufficientPrivilege, match="client ID or secret is wrong"):
        total(db, azure.url)


def test_a_metadata_service_that_is_being_updated(machine, azure, tokens):
    grant, refusals = tokens.answer, [Answer(404), Answer(410)]
    tokens.answer = lambda request: refusals.pop() if refusals else grant(request)
    db = machine()
    azure.attach_as_machine(db, tokens)
    assert total(db, azure.url) == 1


def test_the_machines_identities(machine, azure, tokens, landing):
    def ask(**variables):
        db = machine(**variables)
        azure.attach_as_machine(db, tokens)
        assert total(db, azure.url) == 1
        return tokens.requests.pop()

    request = ask()
    assert (request.path, request.headers["Metadata"]) == (
        "/metadata/identity/oauth2/token",
        "true",
    )
    assert request.query == {"api-version": "2018-02-01", "resource": "https://storage.azure.com/"}

    identity = {"AZURE_TENANT_ID": "t", "AZURE_CLIENT_ID": "c"}
    assert ask(**identity, AZURE_CLIENT_SECRET="s").form["client_secret"] == "s"

    (landing / "token").write_text("dummy.jwt")
    request = ask(**identity, AZURE_FEDERATED_TOKEN_FILE=str(landing / "token"))
    assert request.form["client_assertion"] == "dummy.jwt"
