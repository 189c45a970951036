"""Embeddings that are cheap to make in SQL, and whose sums are known exactly."""

from tools.cluster import Connection

KINDS = 251


def vector(kind: int, width: int) -> list[int]:
    """sum_right_ids in store_images.sql has the same formula."""
    return [(kind + 1) * (i + 1) % 257 for i in range(width)]


def vectors_sum(rows: int, width: int) -> int:
    """Of all elements of the ids from 1 to `rows`."""
    return sum(
        len(range(kind or KINDS, rows + 1, KINDS)) * sum(vector(kind, width))
        for kind in range(KINDS)
    )


def create_ready_vectors(db: Connection, width: int) -> None:
    """The table ready_WIDTH, with a row for each kind of vector."""
    table = f"ready_{width}"
    db.execute(f"CREATE TABLE {table} (kind int, emb real[], total int)")
    db.execute(f"ALTER TABLE {table} ALTER emb SET STORAGE PLAIN")
    with db.cursor().copy(f"COPY {table} FROM STDIN") as copy:
        for kind in range(KINDS):
            elements = vector(kind, width)
            copy.write_row((kind, elements, sum(elements)))
    db.execute(f"ANALYZE {table}")


def vector_rows(rows: int, width: int) -> str:
    """A FROM clause with the columns id, emb and total, which is the sum of emb."""
    return f"generate_series(1, {rows}) AS id JOIN ready_{width} ON kind = id % {KINDS}"
