"""Loads that infer their table, or meet bad rows, against COPY of the clean file."""

from dataclasses import replace

from bench import sides
from bench.measure import compare
from bench.shapes import KEYED, MIXED

RESCUING = replace(MIXED, target="CREATE TABLE target ({columns}, _rescued_data jsonb)")


def bench_infer(db, folder):
    path = MIXED.csv(db, folder)
    ours, theirs = sides.copy_into(db, replace(MIXED, target=""), path), sides.copy(db, MIXED, path)
    ours.result = theirs.result = lambda: db.rows(
        "SELECT count(*), sum(amount), max(updated) FROM target"
    )
    compare("CSV, first load that infers its table", "`COPY` into a ready one", ours, theirs, 2)


def with_misfit(line):
    identifier, _, rest = line.split(",", 2)
    return f"{identifier},n/a,{rest}"


def bench_dirty(db, folder):
    for work, shape, damage, counter, goal in [
        ("misfit values", RESCUING, with_misfit, "rows_rescued", 2),
        ("unparseable records", RESCUING, lambda line: f"x,y,{line}", "rows_rejected", 2),
        ("duplicate keys", KEYED, lambda line: line * 2, "rows_rejected", 1),
    ]:
        clean, path = shape.csv(db, folder), folder / "damaged.csv"
        header, *lines = clean.read_text().splitlines(keepends=True)
        damaged = [damage(line) for line in lines[99::100]]
        lines[99::100] = damaged
        path.write_text(header + "".join(lines))

        def load(path=path, counter=counter, damaged=damaged):
            assert getattr(db.copy_into("target", path), counter) == len(damaged)

        ours = sides.loading(db, shape, load)
        theirs = sides.copy(db, KEYED if shape is KEYED else MIXED, clean)
        against = "`COPY` of the clean file"
        compare(f"CSV, 1% {work}", against, ours, theirs, goal, same_result=False)
