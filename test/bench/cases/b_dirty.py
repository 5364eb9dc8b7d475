"""Loads that infer their table, or meet bad values, against COPY of the clean file."""

from bench.cases.a_load import copy_side
from bench.data import MIXED
from bench.measure import Side, compare, table_load


def bench_infer(db, folder):
    path = MIXED.csv(db, folder)

    def prepare():
        db.execute("DROP TABLE IF EXISTS ours")
        db.execute("CHECKPOINT")

    def totals(table):
        return lambda: db.rows(f"SELECT count(*), sum(amount), max(updated) FROM {table}")

    ours = Side(lambda: db.copy_into("ours", path), prepare, totals("ours"))
    theirs = copy_side(db, MIXED, path)
    theirs.result = totals("theirs")
    compare("CSV, first load that infers its table", "`COPY` into a ready one", ours, theirs, 2)


def damaged(clean, name, damage):
    """A copy of the file with every hundredth record damaged, and their number."""
    path = clean.with_name(name)
    with clean.open() as lines, path.open("w") as out:
        for number, line in enumerate(lines):
            out.write(damage(line) if number > 0 and number % 100 == 0 else line)
    return path, number // 100


def with_misfit(line):
    identifier, _, rest = line.split(",", 2)
    return f"{identifier},n/a,{rest}"


def with_extra_fields(line):
    return f"x,y,{line}"


def compare_damaged(db, folder, work, damage, set_aside):
    clean = MIXED.csv(db, folder)
    path, count = damaged(clean, "damaged.csv", damage)
    columns = f"{MIXED.columns}, _rescued_data jsonb"

    def load():
        assert getattr(db.copy_into("ours", path), set_aside) == count

    ours, theirs = table_load(db, "ours", columns, load), copy_side(db, MIXED, clean)
    compare(work, "`COPY` of the clean file", ours, theirs, 2, same_result=False)


def bench_dirty(db, folder):
    compare_damaged(db, folder, "CSV, 1% misfit values", with_misfit, "rows_rescued")
    compare_damaged(db, folder, "CSV, 1% unparseable records", with_extra_fields, "rows_rejected")
