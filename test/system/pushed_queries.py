"""What the tests of row functions and pushdown share."""

from stores import Twins

from tools.toolkit import find_cuda_home

LABELS = ["Pushed Filter", "Pushed Outputs", "Pushed Aggregates"]


def define_row(db, signature, code, decl=""):
    db.define_body(signature, f"\n#plcuda_decl\n{decl}\n#plcuda_row\n{code}\n#plcuda_end\n")


def nodes_below(node):
    yield node
    for child in node.get("Plans", []):
        yield from nodes_below(child)


def device_nodes(db, query, options="ANALYZE"):
    ((explained,),) = db.rows(f"EXPLAIN (FORMAT JSON, {options}) {query}")
    return [node for node in nodes_below(explained[0]["Plan"]) if node.keys() & LABELS]


def device_node(db, query, options="ANALYZE"):
    (node,) = device_nodes(db, query, options)
    return node


def pushed(db, query):
    """What the plan gives to the device."""
    nodes = device_nodes(db, query, "COSTS OFF")
    return {label: node[label] for node in nodes for label in LABELS if label in node}


def needed_postgres(node):
    """Whether PostgreSQL evaluated any row in the device's place."""
    children = node.get("Plans", [])
    return any(child["Parent Relationship"] == "Outer" for child in children)


class PushingTwins(Twins):
    """The heap's session also sees the functions of the store's."""

    def __init__(self, connect, device_type):
        super().__init__(connect)
        self.heap.run(f"SET search_path = {self.heap.schema}, {self.store.schema}, public")
        for db in [self.store, self.heap]:
            db.use_device(device_type).run("SET plcuda.pushdown_min_rows = 1; SET jit = off")

    def agree(self, query):
        """As `run`. Right answers alone prove little, since PostgreSQL can step in."""
        self.run(query)
        return self.require_device(query)

    def require_device(self, query):
        nodes = device_nodes(self.store, query)
        assert nodes, f"nothing is pushed in {query}"
        assert not any(map(needed_postgres, nodes)), nodes
        return nodes[0]

    def fail_alike(self, query):
        """Returns the message."""
        assert pushed(self.store, query)
        errors = [db.error(query) for db in [self.heap, self.store]]
        expected, actual = ((each.sqlstate, each.diag.message_primary) for each in errors)
        assert actual == expected, query
        return actual[1]

    def compile_for_gpu(self, query):
        """Shows that NVRTC takes what has run on the CPU device, where there is a toolkit."""
        if self.store.device_type == "cpu" and find_cuda_home():
            node = device_node(self.store.use_device("gpu"), query)
            self.store.use_device("cpu")
            assert node["Compile Time"] > 0, node
