"""The SQL in the README and the manual runs."""

import re

import pytest

from tools.cluster import PROJECT

PAGES = [
    "README.md",
    "docs/cpu-device.md",
    "docs/language.md",
    "docs/matrices.md",
    "docs/settings.md",
    "docs/stores.md",
]


def sql_blocks(page):
    return re.findall(r"```sql\n(.*?)```", (PROJECT / page).read_text(), re.DOTALL)


@pytest.mark.parametrize("page", PAGES)
def test_examples_give_what_their_comments_say(device, page):
    db = device
    blocks = sql_blocks(page)
    assert blocks
    db.run("BEGIN")
    for block in blocks:
        db.run(block.replace("CREATE EXTENSION plcuda;", ""))
        for query, shown in re.findall(r"^(SELECT .*); +-- (\S+)$", block, re.MULTILINE):
            assert db.value(f"SELECT ({query})::text") == shown
    db.compile_all_with_nvcc()
    db.run("ROLLBACK")
