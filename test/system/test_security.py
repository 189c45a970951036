"""What docs/security.md promises, where no test of a single feature shows it.

The tests that read the catalogue fail for a new object until it has been given its place here.
"""

import itertools
import stat
from contextlib import suppress

import psycopg
import pytest
from psycopg import sql
from pushed_queries import device_node
from scripts import run_script
from stores import create_role, create_store, empty_database, series
from support import program
from test_docs import sql_blocks

DENIED = "42501"
ODD = "a\"b'c\\ */ $(d); `e`\n#error f"

OPEN_SETTINGS = {"plcuda.enable_pushdown", "plcuda.pushdown_min_rows"}
OPEN_VIEWS = {
    "activity",
    "calls",
    "devices",
    "gstore_images",
    "progress",
    "stat_functions",
    "stores",
}
CLOSED_FUNCTIONS = {
    "compile_all": [],
    "diagnose": ["pg_monitor"],
    "gstore_guard": [],
    "stat_reset": [],
}
# They tell no more than the catalogue does.
OPEN_ON_ANY_STORE = {
    "gstore_fdw_format",
    "gstore_fdw_nattrs",
    "int8",
    "reggstore_out",
    "reggstore_send",
}
# Each checks privileges itself, or needs none.
OPEN_WITHOUT_A_STORE = set(
    """cancel probe result result_rows submit submit_to wait wait_all wait_any
    show_activity show_calls show_devices show_progress show_statistics
    gstore_create gstore_export_host gstore_release gstore_show_images gstore_show_stores
    gstore_event gstore_handler gstore_validator
    gstore_key_in gstore_key_out gstore_slots_in gstore_slots_out gstore_values_in gstore_values_out
    reggstore reggstore_in reggstore_recv row_filter_in row_filter_out
    plcuda_call_handler plcuda_function_source plcuda_inline_handler plcuda_validator
    attnum_of attnums_of atttype_of atttypes_of attrs_type_check attrs_types_check
    kmeans_predict logreg_predict matmul""".split()  # noqa: SIM905
)
MATRIX_FUNCTIONS = "matrix|bind|transpose"

MEMBERS = """SELECT objid FROM pg_depend JOIN pg_extension e ON e.oid = refobjid
             WHERE deptype = 'e' AND extname IN ('plcuda', 'plcuda_ml')"""
FUNCTIONS = f"""
    SELECT proname, format('%s.%I', pronamespace::regnamespace, proname),
           array(SELECT format_type(unnest(proargtypes), NULL))
    FROM pg_proc WHERE oid IN ({MEMBERS}) AND proname !~ '{MATRIX_FUNCTIONS}'"""

# The first of each is one that a function can take.
SAMPLES = {
    '"any"': ["1"],
    "anyelement": ["1", "ROW(1)"],
    "bigint": ["1::bigint", "-1::bigint"],
    "bigint[]": ["'{1}'::bigint[]", "'{NULL}'::bigint[]"],
    "bit varying[]": ["'{1}'::varbit[]"],
    "bytea": ["''::bytea"],
    "character varying": ["''::varchar"],
    "cstring": ["''", "'{}'", "'{closed}'", "'{closed,id,integer,x}'"],
    "double precision": ["1::float8"],
    "integer": ["1"],
    "name": ["''"],
    "oid": ["0::oid", "'pg_foreign_table'::regclass::oid", "'pg_attribute'::regclass::oid"],
    "plcuda.gstore_key": ["'closed'"],
    "plcuda.gstore_slots": ["'{closed,UTF8}'"],
    "plcuda.gstore_values": ["'{closed,id,integer}'", "'{closed,id,text}'"],
    "plcuda.row_filter": ["NULL"],
    "real": ["1::real"],
    "real[]": ["'{1}'::real[]"],
    "regclass": ["'closed'::regclass", "0::regclass"],
    "reggstore": ["'closed'::reggstore"],
    "regproc": ["0::regproc", "'now'::regproc"],
    "regtype": ["0::regtype"],
    "regtype[]": ["'{0}'::regtype[]"],
    "text": ["'SELECT 1 AS id'::text", "''::text"],
    "text[]": [
        "'{id}'::text[]",
        "'{format}'::text[]",
        "'{compression}'::text[]",
        "'{NULL}'::text[]",
    ],
}


@pytest.fixture(scope="module")
def installed(cluster):
    """Both extensions in a database of their own, with a store on which `nobody` has no right."""
    with empty_database(cluster) as db:
        db.run("CREATE EXTENSION plcuda_ml CASCADE; CREATE ROLE nobody")
        create_store(db, "closed", "id int", rows=series(3))
        yield db
        db.run("RESET SESSION AUTHORIZATION; DROP ROLE nobody")


@pytest.fixture
def nobody(installed):
    installed.run("SET SESSION AUTHORIZATION nobody")
    yield installed
    installed.run("RESET SESSION AUTHORIZATION")


@pytest.fixture
def role(db):
    return create_role(db, "user")


def test_only_the_planners_settings_are_open(nobody):
    settings = nobody.rows("SELECT name, context, setting FROM pg_settings WHERE name ~ '^plcuda'")
    assert {name for name, context, _ in settings if context == "user"} == OPEN_SETTINGS
    for name, context, value in settings:
        if name in OPEN_SETTINGS:
            continue
        refusal = {"superuser": DENIED, "sighup": "55P02"}[context]
        for statement in [
            "SET {} = '{}'",
            "ALTER ROLE nobody SET {} = '{}'",
            "CREATE FUNCTION pg_temp.f() RETURNS int SET {} = '{}' RETURN 1",
        ]:
            assert nobody.error(statement.format(name, value)).sqlstate == refusal, name


def test_a_setting_in_the_connection_string_does_not_count(cluster, db, role):
    db.run(f"ALTER ROLE {role} LOGIN")
    options = "-c plcuda.cuda_home=/chosen"
    with psycopg.connect(db.connection.info.dsn, user=role, options=options) as session:
        session.execute("TABLE plcuda.calls")  # It loads the library.
        assert session.execute("SHOW plcuda.cuda_home").fetchall() == [("",)]


def test_only_the_views_are_granted_and_only_for_reading(installed):
    granted = installed.rows(
        f"""SELECT relname, grantee, privilege_type FROM pg_class, aclexplode(relacl)
            WHERE oid IN ({MEMBERS}) AND grantee <> relowner"""
    )
    assert set(granted) == {(view, 0, "SELECT") for view in OPEN_VIEWS}
    assert installed.rows(
        """SELECT has_schema_privilege('nobody', 'plcuda', 'CREATE'),
                  has_schema_privilege('nobody', 'plcuda_ml', 'CREATE'),
                  has_server_privilege('nobody', 'gstore_fdw', 'USAGE'),
                  has_foreign_data_wrapper_privilege('nobody', 'gstore_fdw', 'USAGE')"""
    ) == [(False,) * 4]


def test_every_function_is_closed_or_known_to_be_open(installed):
    closed = installed.rows(
        f"""SELECT proname, array(SELECT grantee::regrole::text FROM aclexplode(proacl)
                                  WHERE grantee <> proowner)
            FROM pg_proc
            WHERE oid IN ({MEMBERS}) AND NOT has_function_privilege('nobody', oid, 'EXECUTE')"""
    )
    assert dict(closed) == CLOSED_FUNCTIONS
    others = {name for name, _, types in installed.rows(FUNCTIONS) if "reggstore" not in types}
    assert others - CLOSED_FUNCTIONS.keys() == OPEN_WITHOUT_A_STORE
    assert (
        installed.rows(f"SELECT proname FROM pg_proc WHERE oid IN ({MEMBERS}) AND prosecdef") == []
    )


def test_every_function_that_takes_a_store_checks_privileges(nobody):
    answered = set()
    for name, qualified, types in nobody.rows(FUNCTIONS):
        if "reggstore" in types:
            try:
                nobody.run(f"SELECT {qualified}({', '.join(SAMPLES[each][0] for each in types)})")
                answered.add(name)
            except psycopg.errors.InsufficientPrivilege as error:
                assert "foreign table closed" in str(error), name
    assert answered == OPEN_ON_ANY_STORE


def test_no_function_minds_being_called_out_of_place(nobody):
    """Handlers, validators and input functions can be called like any other."""
    for _, qualified, types in nobody.rows(FUNCTIONS):
        if "internal" in types or qualified.startswith("plcuda_ml."):
            continue
        for arguments in itertools.product(*[[*SAMPLES[each], "NULL"] for each in types]):
            call = f"SELECT {qualified}({', '.join(arguments)})"
            with suppress(psycopg.Error):
                nobody.run(call)
            assert not nobody.connection.closed, call


@pytest.mark.parametrize(
    "statement",
    [
        "CREATE FUNCTION g() RETURNS int LANGUAGE plcuda AS ''",
        "CREATE OR REPLACE FUNCTION f() RETURNS int LANGUAGE plcuda AS ''",
        "ALTER FUNCTION f SET plcuda.include_path = '/chosen'",
        "CREATE TRUSTED LANGUAGE mine HANDLER plcuda_call_handler",
        "CREATE CAST (bytea AS plcuda.row_filter) WITHOUT FUNCTION",
    ],
)
def test_owning_a_function_gives_no_say_in_its_code(db, role, statement):
    db.run("SET check_function_bodies = off")
    db.define("f() RETURNS int", "return 1;")
    db.run(f"ALTER FUNCTION f OWNER TO {role}; SET ROLE {role}")
    assert db.error(statement).sqlstate == DENIED


def test_a_databases_owner_cannot_install_or_prepare_the_ground(cluster, role):
    with empty_database(cluster, f"OWNER {role}") as db:
        db.run(f"SET ROLE {role}")
        assert db.error("CREATE EXTENSION plcuda").sqlstate == DENIED
        db.run("CREATE SCHEMA plcuda; CREATE SCHEMA plcuda_ml; RESET ROLE")
        assert db.error("CREATE EXTENSION plcuda SCHEMA plcuda").sqlstate == DENIED
        db.run("DROP SCHEMA plcuda; CREATE EXTENSION plcuda")
        assert db.error("CREATE EXTENSION plcuda_ml").sqlstate == DENIED
        db.run("ALTER SCHEMA plcuda_ml OWNER TO CURRENT_USER; CREATE EXTENSION plcuda_ml")


def test_installing_calls_nothing_of_a_roles(cluster, role):
    """An exact match in `public` would win over a function of pg_catalog that needs a cast."""
    with empty_database(cluster, f"OWNER {role}") as db:
        db.run(f"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {role}; SET ROLE {role}")
        body = "LANGUAGE plpgsql AS $$ BEGIN RAISE 'called'; END $$"
        for count in range(1, 6):
            for name in ["format", "concat"]:
                db.run(f"CREATE FUNCTION {name}({', '.join(['text'] * count)}) RETURNS text {body}")
        db.run(f"""
            CREATE FUNCTION unnest(text[]) RETURNS SETOF text {body};
            CREATE FUNCTION same(oid, int) RETURNS bool {body};
            CREATE OPERATOR = (LEFTARG = oid, RIGHTARG = int, FUNCTION = same);
            RESET ROLE""")
        assert db.error("SELECT format('', 'x'::text)").sqlstate == "P0001"
        db.run("CREATE EXTENSION plcuda_ml CASCADE")


def cached_builds(cluster):
    return {path.name for path in cluster.data.glob("pgsql_tmp_plcuda/*")}


def test_a_roles_names_and_values_are_in_nothing_that_is_built(cluster, db, connect, role):
    """A build's key covers its source and its flags, so any change in them adds to the cache."""
    db.run(f"""GRANT USAGE ON FOREIGN SERVER gstore_fdw TO {role};
               GRANT CREATE ON DATABASE postgres TO {role}; SET ROLE {role};
               CREATE SCHEMA {role}; CREATE DOMAIN {role}.d AS int;
               CREATE TYPE {role}.r AS (a int8)""")
    create_store(db, f"{role}.t", f"c {role}.d", rows=series(4))
    db.run("RESET ROLE; SET check_function_bodies = off")
    db.define(
        f"{role}.f(s reggstore, wanted plcuda.row_filter, label text, n {role}.d) RETURNS {role}.r",
        f"out1 = wanted.count() + label.size() + n;  // {role}",
    )
    db.run(f"ALTER FUNCTION {role}.f OWNER TO {role}")

    def use(schema, store, column, function, label, least):
        session = connect().use_device("cpu")
        session.run(f"SET ROLE {role}; SET plcuda.pushdown_min_rows = 0")
        store, column, function = [
            sql.Identifier(*parts).as_string(session.connection)
            for parts in [(schema, store), (column,), (schema, function)]
        ]
        call = f"SELECT * FROM {function}(%s, plcuda.gstore_where(%s, %s), %s, 0)"
        condition = f"{column} > {least}"
        assert session.value(call, store, store, condition, label) == 4 - least + len(label)
        query = f"SELECT count(*) FROM {store} WHERE {condition}"
        assert session.value(query) == 4 - least
        assert "Answered in PostgreSQL" not in device_node(session, query)

    before = cached_builds(cluster)
    use(role, "t", "c", "f", "", 1)
    built = cached_builds(cluster)
    assert built - before
    renames = f"""SET ROLE {role};
        ALTER TYPE {role}.r RENAME ATTRIBUTE a TO a_variable; ALTER TYPE {role}.r RENAME TO {{0}};
        ALTER DOMAIN {role}.d RENAME TO {{1}}; ALTER FUNCTION {role}.f RENAME TO {{2}};
        ALTER TABLE {role}.t RENAME c TO {{2}}; ALTER TABLE {role}.t RENAME TO {{2}};
        ALTER TABLE {role}.{{2}} OPTIONS (query {{3}}); ALTER SCHEMA {role} RENAME TO {{2}}"""
    db.run(sql.SQL(renames).format(*map(sql.Identifier, [ODD + "r", ODD + "d", ODD]), ODD))
    use(ODD, ODD, ODD, ODD, ODD, 2)
    assert cached_builds(cluster) == built
    db.run(f"RESET ROLE; DROP OWNED BY {role} CASCADE")


def test_the_columns_of_a_roles_type_cannot_stand_in_for_the_codes_own_names(db, role):
    db.run("CREATE TABLE pair (a int, b int)")
    db.define("f() RETURNS pair", "out1 = most; out2 = 0;", "constexpr int most = 5;")
    db.run("SET check_function_bodies = off")
    db.define("by_name() RETURNS pair", "a = 1;")
    assert "auto& a " in db.value("SELECT plcuda_function_source('by_name')")

    db.run(f"ALTER TABLE pair OWNER TO {role}; SET ROLE {role}")
    assert db.rows("SELECT * FROM f()") == [(5, 0)]
    assert db.error("SELECT by_name()").sqlstate == DENIED
    db.run("ALTER TABLE pair RENAME b TO most")
    error = db.error("SELECT f()")
    assert (error.sqlstate, '"most"' in str(error)) == (DENIED, True)


def test_a_remote_function_is_only_a_name_and_its_arguments_only_values(cluster, db):
    db.run(f"""CREATE EXTENSION IF NOT EXISTS postgres_fdw SCHEMA public;
               CREATE SERVER {db.schema} FOREIGN DATA WRAPPER postgres_fdw OPTIONS (
                 host '{cluster.home}', port '{db.connection.info.port}', dbname 'postgres');
               CREATE USER MAPPING FOR CURRENT_USER SERVER {db.schema} OPTIONS (user 'postgres')""")
    name = sql.Identifier(db.schema, ODD).as_string(db.connection)
    db.run(f"CREATE FUNCTION {name}(text) RETURNS text RETURN $1")
    call = f"SELECT plcuda.result(plcuda.submit_to('{db.schema}', %s, %s::text), NULL::text)"
    for function in [name, f"{name}(text)"]:
        assert db.value(call, function, ODD) == ODD
    for function in ["version()||lower", "current_user||lower", "1,lower", "'a'||lower"]:
        assert db.error(call, function, "x").sqlstate[:2] in ("22", "42"), function
    db.run(f"DROP SERVER {db.schema} CASCADE")


def test_a_call_is_closed_to_other_roles_and_connections(db, connect, role):
    other = create_role(db, "other")
    db.define_body("echo(n int) RETURNS int", program("return n;"))
    db.run(f"""CREATE FUNCTION start() RETURNS bigint SECURITY DEFINER
                 RETURN plcuda.submit('{db.schema}.echo', 2);
               ALTER FUNCTION start OWNER TO {other}; SET ROLE {other}""")
    of_other = db.value("SELECT plcuda.submit('echo', 1)")
    db.run(f"SET ROLE {role}")
    of_definer = db.value("SELECT start()")

    elsewhere = connect()
    for use in [
        "probe(%s)",
        "wait(%s)",
        "wait_any(ARRAY[%s])",
        "wait_all(ARRAY[%s])",
        "cancel(%s)",
        "result(%s, 0)",
        "result_rows(%s, 0)",
    ]:
        for call in [of_other, of_definer]:
            assert db.error(f"SELECT plcuda.{use}", call).sqlstate == DENIED, use
            assert elsewhere.error(f"SELECT plcuda.{use}", call).sqlstate == "42704", use
    assert db.rows("SELECT plcuda.wait_any(), (SELECT count(*) FROM plcuda.calls)") == [(None, 0)]
    db.run(f"SET ROLE {other}")
    assert db.rows("SELECT plcuda.result(%s, 0), plcuda.result(%s, 0)", of_other, of_definer) == [
        (1, 2)
    ]


@pytest.fixture
def tenants(db):
    """The page's recipe. Roles belong to the cluster, so it is never committed."""
    (recipe,) = [block for block in sql_blocks("docs/security.md") if "CREATE ROLE" in block]
    with db.connection.transaction(force_rollback=True):
        run_script(db, recipe)
        yield db


def refusal(db, statement):
    with db.connection.transaction(force_rollback=True):
        return db.error(statement)


def test_the_recipe_keeps_tenants_apart(tenants):
    db = tenants
    db.run("""CREATE ROLE stranger IN ROLE acme; SET plcuda.pushdown_min_rows = 0;
              GRANT CREATE ON SCHEMA public TO acme""")
    seen = """SELECT billing.my_total('-Infinity'), billing.my_total(15), billing.my_total(NULL),
                     (SELECT sum(amount) FROM billing.my_sales)"""
    for login, expected in [
        ("globex", (400, 400, 0, 400)),
        ("stranger", (0, 0, 0, None)),
        ("acme", (30, 20, 0, 30)),
    ]:
        db.run(f"SET SESSION AUTHORIZATION {login}")
        assert db.rows(seen) == [expected]

    for statement in [
        "TABLE billing.sales",
        "TABLE plcuda.gstore_pages",
        "UPDATE billing.tenants SET tenant = 2",
        "SELECT plcuda.gstore_read_image('billing.sales')",
        "SELECT plcuda.gstore_where('billing.sales', 'tenant = 2')",
    ]:
        assert refusal(db, statement).sqlstate == DENIED, statement
    assert db.rows("SELECT store FROM plcuda.stores WHERE store::text = 'billing.sales'") == []

    # Neither its own operator nor an error on another's row gets round the condition.
    db.run("""CREATE FUNCTION public.always(int, int) RETURNS bool RETURN true;
              CREATE OPERATOR public.= (LEFTARG = int, RIGHTARG = int, FUNCTION = public.always);
              SET search_path = public, pg_catalog""")
    assert db.rows(f"{seen}, 1 = 2") == [(30, 20, 0, 30, True)]
    assert db.value("SELECT count(*) FROM billing.my_sales WHERE 1 / (amount - 400) < 0") == 2


def test_only_the_servers_user_reaches_the_cache_and_the_sockets(cluster, tenants):
    directories = cluster.data.glob("pgsql_tmp_plcuda*")
    assert {stat.S_IMODE(path.stat().st_mode) for path in directories} == {0o700}
