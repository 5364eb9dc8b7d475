"""Who may read where: servers, grants and the spelling of paths."""

import pytest
from harness.clouds import KEYS, clean, create_server, listed
from psycopg import errors

# Nothing is ever sent there: these tests stop before any request.
UNUSED_ENDPOINT = "http://127.0.0.1:9"


@pytest.fixture
def etl(db, landing):
    """An ordinary role that may use landing/open, which has the neighbours open2 and secret."""
    for name in ["open/a.csv", "open/inner/b.csv", "open2/c.csv", "secret/d.csv"]:
        (landing / name).parent.mkdir(exist_ok=True)
        (landing / name).write_text("n\n1\n")
    create_server(db, "open", url=landing / "open")
    db.execute("CREATE ROLE etl LOGIN; GRANT CREATE ON SCHEMA public TO etl")
    db.execute("GRANT USAGE ON FOREIGN SERVER open TO etl")
    with db.another("etl") as session:
        yield session


def refusal(session, path):
    with pytest.raises(errors.InsufficientPrivilege) as error:
        listed(session, path)
    return str(error.value).replace(str(path), "PATH")


def test_a_granted_folder_loads(etl, landing):
    assert etl.copy_into("t", landing / "open").files_loaded == 2


def test_all_spellings_are_one_file(etl, landing):
    (landing / "link").symlink_to("open")
    assert etl.copy_into("t", landing / "open/a.csv").files_loaded == 1
    for spelling in [
        f"{landing}//open/./a.csv",
        f"{landing}/open/inner/../a.csv",
        f"{landing}/link/a.csv",
        f"{landing}/link//*.csv",
        f"file://{landing}/open/a.csv",
        f"FILE:{landing}/open/a.csv",
    ]:
        assert etl.copy_into("t", spelling)[:2] == (0, 1), spelling


def test_dots_follow_a_link_as_the_kernel_does(db, etl, landing):
    (landing / "deep").symlink_to("open/inner")
    assert listed(db, f"{landing}/deep/../a.csv") == [f"{landing}/open/a.csv"]


def test_refusals_do_not_tell_what_exists(etl, landing):
    (landing / "open/out").symlink_to("../secret")
    (landing / "open/dangling").symlink_to("../nothing")
    (landing / "loop").symlink_to("loop")
    paths = """secret secret/d.csv secret/d.csv/x nothing open2 open/../secret open/out loop
        open/out/*.csv open/dangling ope* secret/../open nothing/../open""".split()
    (message,) = {refusal(etl, f"{landing}/{path}") for path in paths}
    assert "GRANT USAGE ON FOREIGN SERVER" in message


def test_a_listing_does_not_follow_links_out(etl, landing):
    (landing / "open/out").symlink_to("../secret")
    (landing / "open/d.csv").symlink_to("../secret/d.csv")
    assert listed(etl, landing / "open") == [f"{landing}/open/a.csv", f"{landing}/open/inner/b.csv"]


def test_dots_cannot_follow_a_glob(etl, landing):
    with pytest.raises(errors.InvalidParameterValue, match="cannot follow a glob"):
        listed(etl, f"{landing}/open/*/../../secret")


def test_grants_add_up(db, etl, landing):
    create_server(db, "not_granted", url=landing / "open/inner")
    create_server(db, "neighbour", url=f"{landing}/open2/")
    db.execute("GRANT USAGE ON FOREIGN SERVER neighbour TO etl")
    assert listed(etl, landing / "open/inner") == [f"{landing}/open/inner/b.csv"]
    assert listed(etl, landing / "open2") == [f"{landing}/open2/c.csv"]
    db.execute("REVOKE USAGE ON FOREIGN SERVER open FROM etl")
    refusal(etl, landing / "open/inner")


def test_pg_read_server_files_is_not_confined(db, etl, landing):
    (landing / "open/out").symlink_to("../secret")
    db.execute("GRANT pg_read_server_files TO etl")
    assert listed(etl, landing / "open/out") == [f"{landing}/secret/d.csv"]


def test_a_location_may_come_into_being_later(db, etl, landing):
    create_server(db, "later", url=landing / "later/on")
    db.execute("GRANT USAGE ON FOREIGN SERVER later TO etl")
    (landing / "later").mkdir()
    (landing / "open2").rename(landing / "later/on")
    assert listed(etl, landing / "later/on") == [f"{landing}/later/on/c.csv"]


def test_a_foreign_table_stays_under_its_server(etl, landing):
    etl.execute("CREATE FOREIGN TABLE f (n int) SERVER open OPTIONS (path 'inner')")
    assert etl.column("SELECT n FROM f") == [1]
    for path in ["../secret", landing / "secret"]:
        with pytest.raises(errors.InsufficientPrivilege, match="not under the url"):
            etl.execute(f"ALTER FOREIGN TABLE f OPTIONS (SET path '{path}'); SELECT * FROM f")


def test_cleaning_needs_a_writable_server(db, etl, landing):
    (landing / "open/inner").chmod(0o777)
    create_server(db, "inner_one", url=landing / "open/inner")
    db.execute("GRANT USAGE ON FOREIGN SERVER inner_one TO etl")
    with pytest.raises(errors.InsufficientPrivilege, match="writable"):
        clean(etl, landing / "open/inner", cleanSource="DELETE")
    db.execute("ALTER SERVER open OPTIONS (ADD writable 'true')")
    clean(etl, landing / "open/inner", cleanSource="DELETE")
    assert not (landing / "open/inner/b.csv").exists()


def test_bad_paths_say_why(db):
    for path, cause in [
        ("data/x.csv", "not absolute"),
        ("", "not absolute"),
        ("ftp://host/x", "scheme is not supported"),
        ("s3://", "invalid bucket"),
        ("s3://buck*/x", "invalid bucket"),
        ("s3://bucket/x", "CREATE SERVER"),
        ("az://container/x", "CREATE SERVER"),
        ("abfss://c@account.dfs.example.invalid/x", "not an Azure storage account"),
        ("/" + "x" * 5000, "longer than"),
    ]:
        with pytest.raises(errors.Error, match=cause):
            listed(db, path)


def test_what_only_superusers_may_set(db, etl, landing):
    db.execute("GRANT USAGE ON FOREIGN DATA WRAPPER autoloader TO etl")
    create_server(etl, "own", KEYS, url="s3://bucket", region="eu-west-1", writable="true")
    endpoints = ["endpoint", "queue_endpoint", "token_endpoint", "metadata_endpoint"]
    reserved = [f"ADD {name} '{UNUSED_ENDPOINT}'" for name in endpoints]
    reserved += ["ADD ca_file '/x'", "ADD machine_credentials 'true'"]
    reserved += [f"DROP region, SET url '{prefix}{landing}'" for prefix in ["", "file://"]]
    for change in reserved:
        with pytest.raises(errors.InsufficientPrivilege, match="only superusers"):
            etl.execute(f"ALTER SERVER own OPTIONS ({change})")

    db.execute("ALTER SERVER open OWNER TO etl")
    for change in ["ADD writable 'true'", f"SET url '{landing}'"]:
        with pytest.raises(errors.InsufficientPrivilege, match="only superusers"):
            etl.execute(f"ALTER SERVER open OPTIONS ({change})")


def test_bad_options_say_why(db):
    for options, cause in [
        ({}, '"url" must be given'),
        ({"url": "/a/*"}, "not a glob"),
        ({"url": "/a", "region": "x"}, "does not apply to a local folder"),
        ({"url": "/a", "writable": "maybe"}, "true or false"),
        ({"url": "s3://b", "regoin": "x"}, "Valid options .* region"),
        ({"url": "s3://b", "region": "host.invalid/"}, "a name of letters"),
        ({"url": "s3://b", "url_style": "dns"}, '"path" or "virtual"'),
        ({"url": "s3://b", "timeout": "0"}, "number of seconds"),
        ({"url": "s3://b", "endpoint": "file:///x"}, "http:// or https://"),
        ({"url": "az://c"}, '"account_name" must be given'),
        ({"url": "abfss://c@a.dfs.core.windows.net", "account_name": "b"}, "that the URL names"),
        ({"url": "s3://b", "mapping": {"access_key_id": "x"}}, "one complete set"),
    ]:
        with pytest.raises(errors.Error, match=cause):
            create_server(db, "s", **options)


def test_misplaced_secrets_stay_out_of_errors_and_the_log(db):
    for options in [
        {"url": "s3://b", "secret_access_key": "hunter2"},
        {"url": "s3://id:hunter2@b"},
        {"url": "abfss://c@a.dfs.core.windows.net/x?sv=1&sig=hunter2"},
        {"url": "s3://b", "endpoint": "http://id:hunter2@127.0.0.1"},
        {"url": "s3://b", "mapping": {"access_key_id": "x", "secret_key": "hunter2"}},
        {"url": "s3://b", "mapping": {"access_key_id": "x", "secret_access_key": "hunter2\n"}},
    ]:
        with pytest.raises(errors.Error) as error:
            create_server(db, "s", **options)
        assert "hunter2" not in str(error.value)
    assert "hunter2" not in db.server.log.read_text(errors="replace")
