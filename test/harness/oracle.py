"""Files made of Python rows, and what plain SQL does with the same rows."""

import csv
import json

import psycopg


def write_csv(path, header, rows):
    """None is written as an empty field."""
    with path.open("w", newline="") as file:
        csv.writer(file, lineterminator="\n").writerows([header.split(","), *rows])
    return path


def write_json_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def create_twins(db, ddl):
    """Runs the statements for {t} = ours and for {t} = theirs."""
    for table in ("ours", "theirs"):
        db.execute(ddl.replace("{t}", table))


def contents(db, table):
    return db.column(f'SELECT t::text FROM {table} t ORDER BY t::text COLLATE "C"')


def insert_each(db, header, rows):
    """Inserts the rows one by one into "theirs".  Gives the error for each refused one, by line."""
    refused = {}
    for line, row in enumerate(rows, start=2):
        try:
            db.execute(
                f"INSERT INTO theirs ({header}) VALUES ({', '.join(['%s'] * len(row))})", *row
            )
        except (psycopg.IntegrityError, psycopg.DataError, psycopg.errors.RaiseException) as error:
            refused[line] = error.diag.message_primary.replace("theirs", "ours")
    return refused


def rejections(db):
    """The reason for each bad record, by line."""
    rows = db.rows("SELECT line, reason FROM autoloader.bad_records ORDER BY line")
    assert len(dict(rows)) == len(rows)
    return dict(rows)
