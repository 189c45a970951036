"""Every code block in the README and the manual runs, unless it is output or a shell command.
Every link leads somewhere."""

import re

import pytest
from scripts import run_script

from tools.cluster import PROJECT

MANUAL = sorted(str(p.relative_to(PROJECT)) for p in PROJECT.glob("docs/**/*.md"))
PAGES = ["README.md", "CONTRIBUTING.md", *MANUAL]
FENCED = re.compile(r"^ *(```+|~~~+)([^\n]*)\n(.*?)^ *\1$", re.MULTILINE | re.DOTALL)
CODE = re.compile(r"^\s*(#plcuda_|#include|__global__|(CREATE|SELECT|INSERT) )|;$", re.MULTILINE)


def read(page):
    return (PROJECT / page).read_text()


def blocks_in(text, language):
    return [body for _, kind, body in FENCED.findall(text) if kind == language]


def sql_blocks(page):
    return blocks_in(read(page), "sql")


def python_blocks(page):
    return blocks_in(read(page), "python")


def untested_blocks(text):
    fenced = [
        body
        for _, kind, body in FENCED.findall(text)
        if kind not in ("sql", "python", "sh", "text") or (kind == "text" and CODE.search(body))
    ]
    prose = FENCED.sub("", text)
    return fenced + re.findall(r"^.*(?:```|~~~|<pre).*|(?<=\n\n)(?: {4}|\t).*", prose, re.MULTILINE)


def links_in(page: str) -> list[str]:
    prose = re.sub(r"`[^`]*`", "", FENCED.sub("", read(page)))
    return re.findall(r"\]\((?!https?:)([^)]+)\)", prose)


def anchors_in(text: str) -> set[str]:
    headings = re.findall(r"^#+ (.+)", FENCED.sub("", text), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES)
def test_links_lead_somewhere(page: str) -> None:
    def is_sound(link: str) -> bool:
        name, _, anchor = link.partition("#")
        target = (PROJECT / page).parent / name if name else PROJECT / page
        return target.exists() and (not anchor or anchor in anchors_in(target.read_text()))

    assert [link for link in links_in(page) if not is_sound(link)] == []


def test_the_readme_lists_every_page() -> None:
    listed = re.findall(r"^\| \[.*?\]\((.*?)\)", read("README.md"), re.MULTILINE)
    assert sorted(listed) == PAGES[1:]


@pytest.mark.parametrize("page", PAGES)
def test_no_block_escapes(page):
    assert untested_blocks(read(page)) == []


@pytest.mark.parametrize(
    "block",
    [
        "```cuda\nint x\n```",
        "```\nint x\n```",
        "- A list\n  ~~~cpp\n  int x\n  ~~~",
        "```text\nSELECT 1\n```",
        "```sql\nSELECT 'never closed'",
        "> ```sql\n> SELECT 1\n> ```",
        "    SELECT 1",
    ],
)
def test_a_block_that_would_not_run_is_found(block):
    assert untested_blocks(f"Prose.\n\n{block}\n")


@pytest.mark.parametrize("script", ["SELECT 1;  -- 2", "SELECT 1,\n  2;  -- (1,3)"])
def test_a_wrong_result_is_found(db, script):
    with pytest.raises(AssertionError):
        run_script(db, script)


@pytest.mark.parametrize("page", [page for page in PAGES if sql_blocks(page)])
def test_examples_give_what_their_comments_say(device, page):
    db = device
    db.run("BEGIN")
    for block in sql_blocks(page):
        run_script(db, block.replace("CREATE EXTENSION plcuda;", ""))
    db.compile_all_with_nvcc()
    db.run("ROLLBACK")


@pytest.mark.filterwarnings("ignore::plcuda.HostFallbackWarning")
@pytest.mark.parametrize("page", [page for page in PAGES if python_blocks(page)])
def test_python_examples_run(device, page):
    exec("".join(python_blocks(page)), {"conn": device.connection})
