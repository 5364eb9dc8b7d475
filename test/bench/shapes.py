"""The kinds of rows and tables that benchmarks load."""

from dataclasses import replace

from bench.data import Shape

MIXED = Shape(
    "mixed",
    500_000,
    {
        "id": ("bigint", "n"),
        "customer": ("integer", "random() * 1e6"),
        "name": ("text", "'name ' || left(md5(n::text), 4 + mod(n, 9))"),
        "note": (
            "text",
            """CASE WHEN random() < 0.2 THEN NULL
            WHEN random() < 0.3 THEN 'said "' || left(md5(n::text), 6) || '", then left'
            ELSE left(md5((-n)::text), 8 + mod(n, 17)) END""",
        ),
        "amount": ("numeric(12,2)", "CASE WHEN random() > 0.05 THEN random() * 1e5 END"),
        "ratio": ("double precision", "round(random()::numeric, 6)"),
        "paid": ("boolean", "random() < 0.5"),
        "day": ("date", "date '2020-01-01' + (random() * 2000)::int"),
        "created": ("timestamp", "to_timestamp(round(1.6e9 + random() * 2e8))"),
        "updated": (
            "timestamptz",
            "CASE WHEN random() > 0.1 THEN to_timestamp(1.6e9 + random() * 2e8) END",
        ),
    },
)

# For work whose alternative is slow.
FEWER = replace(MIXED, name="fewer", rows=200_000)

LONG_TEXT = Shape(
    "long_text",
    200_000,
    {
        name: ("text", f"repeat(md5((n + {i})::text) || ' ', 2 + mod(n + {i}, 5))")
        for i, name in enumerate("abcde")
    },
)

INTEGERS = Shape(
    "integers",
    2_000_000,
    {"a": ("integer", "n"), "b": ("integer", "random() * 1e5"), "c": ("bigint", "random() * 1e12")},
)

_IN_TURN = [MIXED.fields[name] for name in ("customer", "name", "amount", "paid", "day")]

WIDE = Shape("wide", 5_000, {f"c{i}": _IN_TURN[i % 5] for i in range(500)})

SPARSE = Shape(
    "sparse",
    50_000,
    {
        # The first always has a value, as a row of bare separators is no record.
        f"c{i}": (type, f"CASE WHEN random() < {0.05 if i else 1} THEN {value} END")
        for i, (type, value) in enumerate(_IN_TURN * 40)
    },
)

QUOTED = Shape(
    "quoted",
    200_000,
    {
        name: ("text", f"""format(E'"%s", he said,\\n"%s"', left(md5(n::text), 6), n + {i})""")
        for i, name in enumerate("abcdef")
    },
)

NON_ASCII = Shape(
    "non_ascii",
    200_000,
    {
        name: ("text", f"repeat('{words} ', 1 + mod(n, 3)) || n")
        for name, words in zip(
            "abcde", ["größer", "молоко", "東京都", "καλημέρα", "été 🌞"], strict=True
        )
    },
)

ARRAYS = Shape(
    "arrays",
    200_000,
    {
        "id": ("uuid", "md5(n::text)::uuid"),
        "parent": ("uuid", "md5((-n)::text)::uuid"),
        "scores": ("integer[]", "ARRAY(SELECT generate_series(n, n + mod(n, 12)))"),
        "tags": ("text[]", "ARRAY['new', left(md5(n::text), 8), 'tag ' || mod(n, 50)]"),
    },
)

NESTED = Shape(
    "nested",
    100_000,
    {
        "id": ("bigint", "n"),
        "sale": (
            "jsonb",
            """jsonb_build_object('customer', jsonb_build_object(
                'name', md5(n::text), 'active', random() < 0.5, 'address',
                jsonb_build_object('city', left(md5((-n)::text), 9), 'floor', mod(n, 40))),
            'items', (SELECT jsonb_agg(jsonb_build_object(
                'sku', left(md5((n + i)::text), 10), 'price', round(random()::numeric * 100, 2),
                'tags', jsonb_build_array('new', 'size ' || i)))
                FROM generate_series(0, mod(n, 7)) i))""",
        ),
    },
    structs={
        "sale": "STRUCT(customer STRUCT(name text, active bool,"
        " address STRUCT(city text, floor int)),"
        " items STRUCT(sku text, price decimal(5,2), tags text[])[])"
    },
)

LARGE_VALUES = Shape(
    "large_values",
    500,
    {
        "id": ("bigint", "n"),
        "body": (
            "text",
            "(SELECT string_agg(md5((n * i)::text), ' ') FROM generate_series(1, 1500) i)",
        ),
    },
)

KEYED = replace(FEWER, target="CREATE TABLE target ({columns}, PRIMARY KEY (id))")

INDEXED = replace(
    KEYED, target=f"{KEYED.target}; CREATE INDEX ON target (customer); CREATE INDEX ON target (day)"
)

PARTITIONED = replace(
    MIXED,
    target="CREATE TABLE target ({columns}) PARTITION BY RANGE (day);"
    + "".join(
        f"CREATE TABLE target_{year} PARTITION OF target "
        f"FOR VALUES FROM ('{year}-01-01') TO ('{year + 1}-01-01');"
        for year in range(2020, 2026)
    ),
)

REFERRING = replace(
    FEWER,
    target="""CREATE TABLE IF NOT EXISTS days (day date PRIMARY KEY);
    INSERT INTO days SELECT date '2020-01-01' + generate_series(0, 2000) ON CONFLICT DO NOTHING;
    CREATE TABLE target ({columns}, FOREIGN KEY (day) REFERENCES days)""",
)
