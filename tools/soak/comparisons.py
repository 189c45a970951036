"""Questions that a store and its twin must answer alike, in the actor's open transaction."""

from tools.soak import schema
from tools.soak.actor import Actor
from tools.soak.report import expect_equal


def totals_query(left_out: int) -> str:
    totals = "count(*), count(amount), sum(amount), min(id), max(id)"
    return f"SELECT {totals} FROM {{}} WHERE id % 5 <> {left_out}"


def selection_query(rest: int) -> str:
    return f"SELECT owner, id, amount + 1, note FROM {{}} WHERE id % 499 = {rest} ORDER BY 1, 2"


def compare(actor: Actor, store: str, query: str) -> None:
    expected = actor.rows(query.format(schema.twin(store)))
    expect_equal(f"{store} against its twin", actor.rows(query.format(store)), expected)


def compare_scan(actor: Actor, store: str) -> None:
    actor.run("SET LOCAL plcuda.enable_pushdown = off")
    row_hash = "hashtextextended(coalesce(note, '-'), (id * 4096 + coalesce(amount, -1)) # owner)"
    compare(actor, store, f"SELECT count(*), sum({row_hash}) FROM {{}}")


def compare_totals(actor: Actor, store: str) -> None:
    compare(actor, store, totals_query(actor.random.randrange(6)))


def compare_selection(actor: Actor, store: str) -> None:
    compare(actor, store, selection_query(actor.random.randrange(499)))


def twin_digest(actor: Actor, store: str) -> int:
    return int(actor.value(f"SELECT {schema.TWIN_DIGEST} FROM {schema.twin(store)}"))


def compare_call(actor: Actor, store: str, kind: str | None = None) -> None:
    function = schema.digest_function(kind or actor.random.choice(list(schema.FUNCTIONS)))
    expected = twin_digest(actor, store)
    pause = actor.random.choice([0, 0, 0, 30])
    found = actor.value(f"SELECT {function}('{store}', pause_ms => {pause})")
    expect_equal(f"digest of {store}", found, expected)
