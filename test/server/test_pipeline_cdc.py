"""AUTO CDC against a simple model, whatever the order and the batches that events come in."""

import itertools
import random

import pytest
from harness.pipelines import deploy, land_json, table
from harness.streams import run

CHANGES = """
    CREATE STREAMING TABLE changes AS SELECT * FROM STREAM read_files('${landing}',
      schema => 'id INT, seq INT, op STRING, a INT, b INT');"""


def cdc(name, clauses, source="STREAM changes"):
    return f"CREATE STREAMING TABLE {name}; APPLY CHANGES INTO {name} FROM {source} {clauses};"


def make_events(rng):
    """With repeats and ties."""
    return [
        {
            "id": rng.randrange(8),
            "seq": rng.randrange(40),
            "op": rng.choices("ud", [5, 1])[0],
            "a": rng.choice([None, 1, 2]),
            "b": rng.choice([None, 1, 2, 3]),
        }
        for _ in range(150)
    ] + [{"id": None, "seq": rng.randrange(25), "op": "t", "a": None, "b": None}]


def tie_rank(event):
    return event["op"] == "d", *(9 if event[name] is None else event[name] for name in "ab")


def versions(events, ignored="", tracked="ab", truncates=False):
    """Rows of id, a, b, start and end."""
    floor = max(e["seq"] for e in events if e["op"] == "t") if truncates else -1
    ranked = sorted((e for e in events if e["op"] != "t" and e["seq"] > floor), key=tie_rank)
    winners = {(event["id"], event["seq"]): event for event in ranked}
    rows, current = [], {}
    for (key, seq), event in sorted(winners.items()):
        old = current.pop(key, None)
        new = {n: old[n] if old and n in ignored and event[n] is None else event[n] for n in "ab"}
        if event["op"] != "d" and old and all(old[n] == new[n] for n in tracked):
            current[key] = old
            old.update(new)
            continue
        if old:
            old["end"] = seq
        if event["op"] != "d":
            current[key] = {"id": key, **new, "start": seq, "end": None}
            rows.append(current[key])
    return [tuple(row.values()) for row in rows]


def latest(events, **options):
    return [row[:3] for row in versions(events, **options) if row[4] is None]


BASE = "KEYS (id) APPLY AS DELETE WHEN op = 'd' COLUMNS * EXCEPT (op, seq) SEQUENCE BY"
TRUNCATE = "APPLY AS TRUNCATE WHEN op = 't'"
TYPE_2 = "STORED AS SCD TYPE 2"
VARIANTS = [
    (f"{BASE} seq", latest, {}),
    (f"{BASE} STRUCT(seq / 7, seq % 7) {TRUNCATE}", latest, {"truncates": True}),
    ("KEYS (id) SEQUENCE BY seq COLUMNS id, a, b, seq APPLY AS DELETE WHEN op = 'd'", latest, {}),
    (f"{BASE} seq IGNORE NULL UPDATES {TRUNCATE}", latest, {"ignored": "ab", "truncates": True}),
    (f"{BASE} seq IGNORE NULL UPDATES ON * EXCEPT (a)", latest, {"ignored": "b"}),
    (f"{BASE} seq {TYPE_2}", versions, {}),
    (f"{BASE} seq {TYPE_2} TRACK HISTORY ON (a)", versions, {"tracked": "a"}),
    (
        f"{BASE} seq IGNORE NULL UPDATES {TYPE_2} TRACK HISTORY ON * EXCEPT (a)",
        versions,
        {"ignored": "ab", "tracked": "b"},
    ),
]


@pytest.mark.parametrize("seed", range(6))
def test_any_order_gives_the_models_tables(db, landing, seed):
    rng = random.Random(seed)
    events = make_events(rng)
    flows = "".join(cdc(f"t{n}", clauses) for n, (clauses, *_) in enumerate(VARIANTS))
    deploy(db, CHANGES + flows, landing)

    shuffled = iter(rng.sample(events * 2, 2 * len(events)))
    for number in itertools.count():
        if not (records := list(itertools.islice(shuffled, rng.randint(1, 40)))):
            break
        land_json(landing / f"{number}.json", *records)
        if rng.random() < 0.6:
            run(db, "p")
    run(db, "p")

    for number, (clauses, model, options) in enumerate(VARIANTS):
        columns = "id, a, b" + (", __START_AT, __END_AT" if model is versions else "")
        rows = table(db, f"t{number}", columns)
        assert sorted(rows, key=repr) == sorted(model(events, **options), key=repr), clauses


def test_an_event_without_a_key_or_a_sequence_is_a_bad_record(db, landing):
    land_json(landing / "a.json", {"id": 1, "seq": 1}, {"id": 2}, {"seq": 3})
    deploy(db, CHANGES + cdc("t", "KEYS (id) SEQUENCE BY seq"), landing)
    run(db, "p")
    assert table(db, "t", "id") == [(1,)]
    assert table(db, "autoloader.bad_records", "target, reason") == [
        ("t", "its SEQUENCE BY is NULL"),
        ("t", "one of its KEYS is NULL"),
    ]


def test_expectations_spare_deletes(db, landing):
    expectation = "t (CONSTRAINT has_a EXPECT (a > 0) ON VIOLATION DROP ROW);"
    deploy(db, CHANGES + cdc("t", f"{BASE} seq").replace("t;", expectation, 1), landing)
    land_json(
        landing / "a.json",
        *({"id": key, "seq": 1, "a": 1} for key in (1, 2)),
        {"id": 1, "seq": 2, "op": "d"},
        {"id": 2, "seq": 2},
    )
    run(db, "p")
    assert table(db, "t", "id, a") == [(2, 1)]
    assert db.rows("SELECT rows_failed FROM autoloader.expectations") == [(1,)]


def test_new_columns_and_a_struct_in_the_history(db, landing):
    changes = "CREATE STREAMING TABLE changes AS SELECT * FROM STREAM read_files('${landing}');"
    clauses = f"KEYS (id) SEQUENCE BY STRUCT(day, n) COLUMNS * EXCEPT (day, n) {TYPE_2}"
    deploy(db, changes + cdc("t", clauses), landing)
    land_json(landing / "a.json", {"id": 1, "day": "2026-01-02", "n": 1})
    run(db, "p")
    land_json(landing / "b.json", {"id": 1, "day": "2026-01-01", "n": 2, "note": "late"})
    run(db, "p")
    assert table(db, "t", "note, (__start_at).n, (__end_at).n AS m") == [
        ("late", 2, 1),
        (None, 1, None),
    ]


def test_other_clauses_need_a_full_refresh(db, landing):
    land_json(landing / "a.json", {"id": 1, "seq": 1, "a": 1}, {"id": 1, "seq": 2, "a": 2})
    deploy(db, CHANGES + cdc("t", f"{BASE} seq"), landing)
    run(db, "p")
    plan = deploy(db, CHANGES + cdc("t", f"{BASE} seq {TYPE_2}"), landing)
    assert plan["t"] == "needs a full refresh"
    db.execute("CALL autoloader.run('p', full_refresh => true)")
    assert table(db, "t") == [(1, 1, None, 1, 2), (1, 2, None, 2, None)]


@pytest.mark.parametrize("clause", ["", "IGNORE NULL UPDATES", TYPE_2])
def test_columns_of_types_that_have_no_order(db, landing, clause):
    source = """(SELECT id AS "Id", seq, to_json(a) AS a, point(b, b), 'x' AS t, 1 AS e
        FROM STREAM changes)"""
    deploy(db, CHANGES + cdc("t", f'KEYS ("Id") SEQUENCE BY seq {clause}', source), landing)
    for a in (1, 3, 2):
        land_json(landing / f"{a}.json", {"id": 1, "seq": 1, "a": a, "b": 0})
        run(db, "p")
    assert table(db, "t", "a::text") == [("3",)]
