"""Runs the SQL of the manual and the examples, and checks the results that it shows.

A comment after a SELECT's semicolon is its result: a value, NULL, `(a,b)` for a row of several
columns, such rows with spaces between, or `ERROR: ` and a part of the message.
"""

import re

import psycopg

SHOWN_RESULT = re.compile(r"^((?:SELECT|WITH)\b[^;]*); +-- (.+)$", re.MULTILINE)
BOOLEAN = psycopg.postgres.types["bool"].oid


def result_text(db, query):
    result = db.run(query).pgresult

    def cell(row, column):
        value = result.get_value(row, column)
        if value is None:
            return "NULL"
        return str(value == b"t").lower() if result.ftype(column) == BOOLEAN else value.decode()

    def line(row):
        cells = ",".join(cell(row, column) for column in range(result.nfields))
        return cells if result.nfields == 1 else f"({cells})"

    return " ".join(map(line, range(result.ntuples)))


def run_script(db, script):
    """Runs each statement once, in order, in the transaction that the caller has begun."""
    done = 0
    for match in SHOWN_RESULT.finditer(script):
        db.run(script[done : match.start()])
        done = match.end()
        query, shown = match.groups()
        if shown.startswith("ERROR: "):
            db.run("SAVEPOINT before_error")
            assert shown.removeprefix("ERROR: ").strip() in str(db.error(query)), query
            db.run("ROLLBACK TO before_error")
        else:
            assert result_text(db, query) == shown, query
    db.run(script[done:])
