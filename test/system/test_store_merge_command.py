"""MERGE reaches a store only by routing a row into a partition that the planner has pruned."""

import pytest
from stores import Twins, create_role

MERGE = "MERGE INTO p USING (VALUES ({})) AS given (id) ON p.part = 1 AND p.id = given.id"
MOVE = "WHEN MATCHED THEN UPDATE SET part = 2, value = {}"
ADD = "WHEN NOT MATCHED THEN INSERT VALUES (given.id, 2, {})"


@pytest.fixture
def twins(connect):
    twins = Twins(connect)
    twins.run("""CREATE TABLE p (id int, part int, value int) PARTITION BY LIST (part);
                 CREATE TABLE one PARTITION OF p FOR VALUES IN (1)""")
    twins.create_partition("two", "p", "FOR VALUES IN (2)")
    role = create_role(twins.store, "tenant")
    twins.run(f"""
        INSERT INTO p VALUES (1, 1, 0);
        GRANT ALL ON p TO {role};
        ALTER TABLE p ENABLE ROW LEVEL SECURITY;
        CREATE POLICY reads ON p FOR SELECT USING (true);
        CREATE POLICY changes ON p FOR UPDATE USING (true) WITH CHECK (value < 10);
        CREATE POLICY adds ON p FOR INSERT WITH CHECK (value > 5);
        SET ROLE {role}""")
    return twins


def test_a_moved_row_must_pass_the_policies_for_update(twins):
    twins.fails(f"{MERGE.format(1)} {MOVE.format(20)}", "42501")
    twins.fails(f"{MERGE.format(1)} {MOVE.format(20)} {ADD.format(20)}", "42501")
    twins.run(f"{MERGE.format(1)} {MOVE.format(1)}; TABLE p")


def test_a_new_row_must_pass_those_for_insert(twins):
    twins.fails(f"{MERGE.format(2)} {ADD.format(1)}", "42501")
    twins.fails(f"{MERGE.format(2)} {MOVE.format(1)} {ADD.format(1)}", "42501")
    twins.run(f"{MERGE.format(2)} {MOVE.format(20)} {ADD.format(20)}; TABLE p")
