"""The rows that benchmarks load.  The server generates them, from a fixed seed."""

from dataclasses import dataclass

from bench.measure import SCALE


@dataclass(frozen=True)
class Shape:
    name: str
    columns: str
    select: str  # of a row number "n"
    rows: int

    def table(self, db):
        """A table of these rows, made on first use."""
        table = f"rows_{self.name}"
        if db.value("SELECT to_regclass(%s)", table) is None:
            db.execute(f"CREATE UNLOGGED TABLE {table} ({self.columns})")
            db.execute("SELECT setseed(0.5)")
            db.execute(
                f"INSERT INTO {table} SELECT {self.select} "
                f"FROM generate_series(1, {int(self.rows * SCALE)}) n"
            )
        return table

    def csv(self, db, folder):
        return self.export(db, folder / f"{self.name}.csv", "*", "FORMAT csv, HEADER")

    def json_lines(self, db, folder):
        unquoted = "FORMAT csv, QUOTE E'\\x01', DELIMITER E'\\x02'"
        return self.export(db, folder / f"{self.name}.json", "row_to_json(t)", unquoted)

    def export(self, db, path, select, options):
        if not path.exists():
            db.execute(f"COPY (SELECT {select} FROM {self.table(db)} t) TO '{path}' ({options})")
        return path


MIXED = Shape(
    "mixed",
    "id bigint, customer integer, name text, note text, amount numeric(12,2), "
    "ratio double precision, paid boolean, day date, created timestamp, updated timestamptz",
    """n, (random() * 1e6)::int, 'name ' || left(md5(n::text), 4 + mod(n, 9)),
    CASE WHEN random() < 0.2 THEN NULL
         WHEN random() < 0.3 THEN 'said "' || left(md5(n::text), 6) || '", then left'
         ELSE left(md5((-n)::text), 8 + mod(n, 17)) END,
    CASE WHEN random() > 0.05 THEN random() * 1e5 END, round(random()::numeric, 6),
    random() < 0.5, date '2020-01-01' + (random() * 2000)::int,
    date_trunc('second', timestamp '2020-01-01' + random() * interval '2000 days'),
    CASE WHEN random() > 0.1 THEN timestamptz '2020-01-01Z' + random() * interval '2000 days' END""",
    1_000_000,
)

LONG_TEXT = Shape(
    "long_text",
    "a text, b text, c text, d text, e text",
    ", ".join(f"repeat(md5((n + {i})::text) || ' ', 2 + mod(n + {i}, 5))" for i in range(5)),
    250_000,
)

INTEGERS = Shape(
    "integers",
    "a integer, b integer, c bigint",
    "n, (random() * 1e5)::int, (random() * 1e12)::bigint",
    4_000_000,
)
