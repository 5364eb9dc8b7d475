"""Each direct conversion gives the bytes that the server's own input function gives."""

import csv
import datetime
import json
import random
import struct
import uuid

COUNT = 1100


def digits(rng, most):
    return "".join(rng.choices(rng.choice(["0123456789", "09", "0005"]), k=rng.randint(1, most)))


def integer(rng):
    edge = rng.choice([1, -1]) * 2 ** rng.choice([15, 31, 63]) + rng.randint(-2, 2)
    return rng.choice([str(edge), rng.choice(["", "-", "+", " "]) + digits(rng, 20)])


def decimal(rng):
    if rng.random() < 0.02:
        return rng.choice(["NaN", "Infinity", "-inf", "-0", "-0.00", ".5", "5.", "1e131072"])
    most = rng.choice([3, 9, 30, 90])
    text = rng.choice(["", "-"]) + rng.choice(["0", digits(rng, most).lstrip("0") or "0"])
    if rng.random() < 0.8:
        text += "." + digits(rng, most)
    if rng.random() < 0.2:
        text += f"e{rng.randint(-1, 1) * rng.randint(0, rng.choice([5, 50, 400]))}"
    return text


def real(rng):
    (bits,) = struct.unpack("d", rng.randbytes(8))
    return rng.choice([decimal(rng), repr(rng.random() * 10 ** rng.randint(-9, 18)), repr(bits)])


def day(rng):
    year = rng.choice([rng.randint(1, 9999), rng.randint(1900, 2050)])
    if rng.random() < 0.1:
        return f"{year:04}-{rng.randint(0, 13):02}-{rng.randint(28, 32)}"
    date = datetime.date(year, 1, 1) + datetime.timedelta(rng.randrange(365))
    form = rng.choice(["{y}-%m-%d"] * 6 + ["{y}/%m/%d", "%d %b {y}", "%B %d, {y}", "{y}%m%d"])
    return date.strftime(form).format(y=f"{year:04}")


def date(rng):
    odd = ["infinity", "-infinity", "epoch", "0044-03-15 BC", "4714-11-24 BC", "4714-11-23 BC"]
    odd += ["12026-03-04", "294276-12-31", "294277-01-01", "5874898-01-01", "J2451187", "1999.008"]
    return rng.choice(odd) if rng.random() < 0.05 else day(rng)


def clock(rng):
    if rng.random() < 0.03:
        return rng.choice(["24:00:00", "23:59:60", "24:00:01", "12:60:00", "23:59:59.9999995"])
    text = f"{rng.randrange(24):02}:{rng.randrange(60):02}"
    if rng.random() < 0.9:
        text += f":{rng.randrange(60):02}" + rng.choice(["", "." + digits(rng, 9)])
    return text + rng.choice([""] * 8 + [" AM ", " pm "] if text < "13" else [""])


def offset(rng):
    hours = f"{rng.choice('+-')}{rng.randint(0, 16):02}"
    return rng.choice([" Z", hours, hours + ":30", f" {hours}45", hours + ":15:20", " EST"])


def timestamp(rng):
    return date(rng) if rng.random() < 0.1 else f"{day(rng)} {clock(rng)}"


def zoned_timestamp(rng):
    """Often within the hours in which Europe changes its clocks."""
    if rng.random() < 0.3:
        change = rng.choice(["2026-03-29", "2026-10-25"])
        return f"{change}T0{rng.randrange(4)}:{rng.choice(['00', '30', '59'])}:00"
    zone = rng.choice(["", offset(rng), offset(rng), " America/Sao_Paulo", " MSK"])
    return f"{day(rng)} {clock(rng)}{zone}"


def text(rng):
    return "".join(rng.choices('ab é€😀"\\,{}\n', k=rng.choice([1, 4, 5, 6, 60, 130]))) + "z"


def identifier(rng):
    value = uuid.UUID(int=rng.getrandbits(128))
    return rng.choice([str(value), value.hex, f"{{{value}}}".upper(), str(value)[1:]])


def byte_string(rng):
    data = rng.randbytes(rng.choice([1, 5, 126, 127]))
    escaped = "".join(rng.choice([f"\\{byte:03o}", "a", "\\\\"]) for byte in data)
    return rng.choice(["\\x" + data.hex(), "\\x" + data.hex(" ").upper(), escaped, "\\x0", "\\9"])


def document(rng):
    value = rng.choice([{"b": [1, None, text(rng)], "a": rng.random()}, text(rng), 5, None])
    return json.dumps(value, ensure_ascii=rng.random() < 0.5)[: rng.choice([3, 9999, 9999])]


def array_of(element):
    def row(rng, length):
        items = (rng.choice([element(rng)] * 5 + ["NULL"]) for _ in range(length))
        return "{" + rng.choice([",", " , "]).join(items) + "}"

    def array(rng):
        length = rng.randint(1, 3)
        rows = f"{{{row(rng, length)},{row(rng, rng.choice([length, 2]))}}}"
        return rng.choice([row(rng, length), rows, "{}", "[0:1]=" + row(rng, length), "{1"])

    return array


def quoted(rng):
    return rng.choice([json.dumps(text(rng).replace("\n", ""), ensure_ascii=False), "a b", "\\,"])


def one_of(*values):
    return lambda rng: rng.choice(values)


TYPES = {
    "smallint": integer,
    "integer": integer,
    "bigint": integer,
    "real": real,
    "double precision": real,
    "numeric": decimal,
    "numeric(12,2)": decimal,
    "numeric(5,0)": decimal,
    "numeric(40,21)": decimal,
    "numeric(6,-2)": decimal,
    "numeric(2,4)": decimal,
    "boolean": one_of("t", "F", "TRUE", "false", " yes", "No", "on", "of", "1", "0", "o", "2"),
    "date": date,
    "time": clock,
    "time(2)": clock,
    "timetz": lambda rng: clock(rng) + offset(rng),
    "timestamp": timestamp,
    "timestamp(1)": timestamp,
    "timestamptz": zoned_timestamp,
    "timestamptz(0)": zoned_timestamp,
    "text": text,
    "varchar(6)": text,
    "char(6)": text,
    "uuid": identifier,
    "bytea": byte_string,
    "json": document,
    "jsonb": document,
    "mood": one_of("sad", "ok", "Ok", "x" * 70),
    "positive": integer,
    "integer[]": array_of(lambda rng: digits(rng, 10)),
    "numeric(4,1)[]": array_of(lambda rng: f"{rng.random() * 1100:.2f}"),
    "positive[]": array_of(one_of("1", "2", "3", "4", "-1")),
    "text[]": array_of(quoted),
    "inet": one_of("10.0.0.1", "::1", "10.0.0.256"),
    "interval": one_of("1 day", "P1Y2M", "soon"),
    "tstzrange": one_of(
        '["2026-03-04 10:00","2026-07-04 10:00+02")', "empty", "(,2026-01-01]", "["
    ),
}


def fill_theirs(db):
    """Fills the table "theirs" through the input function, with NULL where that raises an error."""
    db.execute(
        """DO $$
        DECLARE item record;
        BEGIN
            FOR item IN SELECT * FROM texts LOOP
                BEGIN
                    EXECUTE format('INSERT INTO theirs VALUES (%s, %L)', item.n, item.v);
                EXCEPTION WHEN data_exception OR check_violation THEN
                    INSERT INTO theirs VALUES (item.n, NULL);
                END;
            END LOOP;
        END $$"""
    )


def differences(db, path, type, values):
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows([("n", "v"), *enumerate(values)])
    db.execute("DROP TABLE IF EXISTS texts, ours, theirs")
    db.execute("CREATE TABLE texts (n integer, v text)")
    db.execute(f"CREATE TABLE theirs (n integer, v {type})")
    db.execute(f"CREATE TABLE ours (n integer, v {type}, _rescued_data jsonb)")
    db.execute(f"COPY texts FROM '{path}' (FORMAT csv, HEADER)")
    fill_theirs(db)
    assert db.copy_into("ours", path, escape='"', sep=",").rows_loaded == len(values)
    assert db.value("SELECT count(v) FROM theirs") > len(values) / 50, type
    return db.rows(
        """SELECT t.v, o.v::text, e.v::text
        FROM texts t JOIN ours o USING (n) JOIN theirs e USING (n)
        WHERE NOT record_image_eq(ROW(o.v), ROW(e.v))
           OR (o.v IS NULL AND o._rescued_data ->> 'v' IS DISTINCT FROM t.v) LIMIT 5"""
    )


def test_conversions_equal_the_input_functions(db, landing):
    db.execute("SET timezone = 'Europe/Berlin'")
    db.execute("CREATE TYPE mood AS ENUM ('sad', 'ok')")
    db.execute("CREATE DOMAIN positive AS integer CHECK (VALUE > 0)")
    found = {}
    for type, generate in TYPES.items():
        rng = random.Random(type)
        values = [generate(rng) for _ in range(COUNT)]
        found[type] = differences(db, landing / "values.csv", type, values)
    assert {type: rows for type, rows in found.items() if rows} == {}
