"""Every shape in every format through every interface, against COPY of the same rows as CSV."""

from bench import shapes, sides
from bench.data import Shape
from bench.measure import medians

SHAPES = {
    "10 mixed columns": shapes.FEWER,
    "Long text": shapes.LONG_TEXT,
    "500 columns": shapes.WIDE,
    "200 columns, 95% empty": shapes.SPARSE,
    "Quotes and line breaks": shapes.QUOTED,
    "Non-ASCII text": shapes.NON_ASCII,
    "uuids and arrays": shapes.ARRAYS,
    "Nested `jsonb`": shapes.NESTED,
    "Values of 50 kB": shapes.LARGE_VALUES,
    "Three indexes": shapes.INDEXED,
    "6 partitions": shapes.PARTITIONED,
}

FORMATS = {
    "CSV": Shape.csv,
    "JSON": Shape.json_lines,
    "Parquet": Shape.parquet,
    "ORC": Shape.orc,
    "Avro": Shape.avro,
    "XML": Shape.xml,
}


def interfaces(db, shape, path):
    options = {"ignoreSurroundingSpaces": False} if path.suffix == ".xml" else {}
    table = sides.foreign_table(db, "our_file", shape.columns, "files", path=path, **options)
    return [
        sides.copy_into(db, shape, path, **options),
        sides.stream(db, shape, path, **options),
        sides.insert(db, shape, sides.read_files(shape, path, **options)),
        sides.insert(db, shape, table),
    ]


def ratios(db, folder, shape, path):
    copy = sides.copy(db, shape, shape.csv(db, folder))
    theirs, *ours = medians(path.name, [copy, *interfaces(db, shape, path)])
    return f"{theirs / max(ours):.1f}–{theirs / min(ours):.1f}"


def bench_grid(db, folder):
    """A cell has the ratios of the slowest and the fastest interface."""
    print(f"\n| Shape | {' | '.join(FORMATS)} |\n|---|{'--:|' * len(FORMATS)}")
    for name, shape in SHAPES.items():
        cells = [ratios(db, folder, shape, file(shape, db, folder)) for file in FORMATS.values()]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
