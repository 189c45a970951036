"""The stores, their heap twins and the functions, with the right answers."""

from pathlib import Path

from tools.cluster import Connection

MODULUS = 1_000_003
FACTOR = 48_271
FUNCTIONS = {"private": "", "concurrent": "#plcuda_concurrent"}

# Every writer has rows in this store. It also has more than a chunk of rows that nobody changes.
COMMON = "common"
FIXED_OWNER = -1
FIXED_ROWS = 70_000

# Its image never changes, and keeps the keeper running.
ANCHOR = "anchor"

TWIN_DIGEST = f"""
    coalesce(sum(id * coalesce(amount, 0) % {MODULUS} + coalesce(ascii(right(note, 1)), 0)), 0)"""
NOTE = "repeat(md5(({0})::text), (({0}) % 4)::int)"


def twin(store: str) -> str:
    return f"{store}_twin"


def create_store(connection: Connection, store: str, fixed_rows: int = 0) -> None:
    columns = "owner int, id bigint, amount bigint, note text"
    options = "OPTIONS (resident 'true')" if store == ANCHOR else ""
    connection.execute(f"CREATE FOREIGN TABLE {store} ({columns}) SERVER gstore_fdw {options}")
    connection.execute(f"CREATE TABLE {twin(store)} ({columns})")
    for table in (store, twin(store)):
        connection.execute(
            f"""INSERT INTO {table} SELECT {FIXED_OWNER}, i, i, {NOTE.format("i")}
                FROM generate_series(1, {fixed_rows}) AS i"""
        )


def digest_function(kind: str) -> str:
    return f"{kind}_digest"


def create_function(connection: Connection, kind: str) -> None:
    text = Path(__file__).with_name("digest.sql").read_text()
    blanks = {
        "name": digest_function(kind),
        "directive": FUNCTIONS[kind],
        "modulus": MODULUS,
        "factor": FACTOR,
    }
    for blank, value in blanks.items():
        text = text.replace(f"@{blank}@", str(value))
    connection.execute(text)


def series_digest(first: int, count: int, rounds: int) -> tuple[str, int]:
    """The arguments for an array of consecutive numbers, and the answer."""
    last = first + count - 1
    multiplier = pow(FACTOR, rounds, MODULUS)
    answer = sum(value * multiplier % MODULUS for value in range(first, last + 1))
    return f"ARRAY(SELECT generate_series({first}::bigint, {last})), {rounds}", answer
