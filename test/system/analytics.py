"""What the tests of plcuda_ml share."""

import numpy as np
from stores import create_store
from support import in_background

import plcuda
from tools import processes


class Analytics:
    """A session with plcuda_ml on its path. The variant "as_on_gpu" has copies of the functions
    that take a GPU's paths on the CPU device, with shuffles in the place of tensor cores."""

    def __init__(self, db, variant):
        self.db = db
        self.variant = variant
        db.use_device("gpu" if variant == "gpu" else "cpu")
        db.run("CREATE EXTENSION IF NOT EXISTS plcuda_ml")
        db.run(f"SET search_path = {db.schema}, plcuda_ml, public")
        if variant == "as_on_gpu":
            self._copy_functions()
        db.notices.clear()

    def _copy_functions(self):
        self.db.run("SET check_function_bodies = off")
        for (definition,) in self.db.rows(
            """SELECT pg_get_functiondef(oid) FROM pg_proc
               WHERE pronamespace = 'plcuda_ml'::regnamespace AND proname ~ 'knn|train'"""
        ):
            copy = definition.replace("FUNCTION plcuda_ml.", f"FUNCTION {self.db.schema}.")
            self.db.run(
                copy.replace("#plcuda_decl\n", "#plcuda_decl\n#define PLCUDA_ML_AS_ON_GPU\n")
            )

    def load(self, columns, table="t", **data):
        self.db.run(f"DROP FOREIGN TABLE IF EXISTS {table}")
        create_store(self.db, table, columns)
        plcuda.load(self.db.connection, table, data, progress=False)
        self.db.notices.clear()
        self.db.warnings.clear()

    def load_features(self, x, layout="real", **more):
        """As an array column, or else as a column for each feature. Returns their names."""
        others = [f"{name} float8" for name in more]
        if layout.endswith("[]"):
            self.load(", ".join([f"x {layout}", *others]), x=x, **more)
            return ["x"]
        columns = {f"x{j}": x[:, j] for j in range(x.shape[1])}
        self.load(", ".join([f"{name} {layout}" for name in columns] + others), **columns, **more)
        return list(columns)

    def refuses(self, sqlstate, words, query, *parameters):
        error = self.db.error(query, *parameters)
        assert (error.sqlstate, words in str(error)) == (sqlstate, True), str(error)

    def warned_of(self, *words):
        """Exactly these, since the last time."""
        warnings, self.db.warnings[:] = self.db.warnings[:], []
        assert len(warnings) == len(words) and all(map(str.__contains__, warnings, words)), warnings

    def cancel_once_it_reports(self, observer, query):
        """Returns the progress that was seen, as (done, total)."""
        call = in_background(lambda: self.db.error(query))
        progress = "SELECT done, total FROM plcuda.progress WHERE pid = %s AND done > 0"
        seen = []
        processes.wait_until(
            lambda: call.done() or seen.extend(observer.rows(progress, self.db.pid)) or seen, 120
        )
        observer.run("SELECT pg_cancel_backend(%s)", self.db.pid)
        assert call.result(30).sqlstate == "57014"
        return seen[0]


def literal(values):
    """The text of an array, which keeps every bit of its floats."""
    return str(np.asarray(values).tolist()).translate(str.maketrans("[]", "{}"))
