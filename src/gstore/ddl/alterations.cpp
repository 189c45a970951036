#include "gstore/ddl/alterations.hpp"

#include <algorithm>

#include "gstore/column_types.hpp"
#include "gstore/ddl/links.hpp"
#include "gstore/ddl/validation.hpp"
#include "gstore/hooks.hpp"
#include "gstore/state.hpp"
#include "gstore/upkeep.hpp"
#include "pg/catalog.hpp"
#include "pg/versions.hpp"

extern "C" {
#include <access/xact.h>
#include <catalog/namespace.h>
#include <catalog/partition.h>
#include <catalog/pg_inherits.h>
#include <commands/trigger.h>
#include <rewrite/rewriteHandler.h>
#include <utils/lsyscache.h>
}

namespace plcuda::gstore {
namespace {

std::vector<Oid> with_descendants(Oid relation) {
  const List* const found =
      pg::call([=] { return find_all_inheritors(relation, NoLock, nullptr); });
  std::vector<Oid> relations(list_length(found));
  for (int i = 0; i < list_length(found); ++i) {
    relations[i] = list_nth_oid(found, i);
  }
  return relations;
}

void validate_family(Oid relation, const Checks& checks) {
  for (const Oid member : with_descendants(relation)) {
    if (is_store(member)) {
      validate_rows(member, checks);
    }
  }
}

// A new partition takes its rows' values away from the default one.
void validate_default_sibling(Oid partition) {
  const Oid sibling = pg::call([=] {
    return get_rel_relispartition(partition)
               ? get_default_partition_oid(get_partition_parent(partition, true))
               : InvalidOid;
  });
  if (OidIsValid(sibling) && sibling != partition) {
    validate_family(sibling, {.partition = true});
  }
}

bool has_rows(Location location) {
  const std::optional<storage::Version> version = storage::read_version(location, SnapshotSelf);
  if (!version) {
    return false;
  }
  const storage::Listing listing =
      storage::Directory{location, version->lineage}.read(SnapshotSelf);
  return checked_totals(*version, listing).live_rows != 0;
}

void require_empty(const Store& store, Location location, std::string_view change) {
  if (has_rows(location)) {
    throw Error(sqlstate::feature_not_supported, "cannot {} while gstore_fdw table \"{}\" has rows",
                change, store.name)
        .hint("Copy the rows elsewhere, TRUNCATE the table, change it, and load it again.");
  }
}

// It takes no lock on a store.
std::vector<Oid> stores_with_column(const std::function<bool(Oid type)>& is_sought) {
  std::vector<Oid> found;
  for (const ListedStore& listed : list_stores()) {
    bool has_one = false;
    pg::search_catalog({AttributeRelationId, AttributeRelidNumIndexId, Anum_pg_attribute_attrelid,
                        listed.location.store},
                       [&](HeapTuple row, TupleDesc /*columns*/) {
                         const auto& column = pg::form_of<FormData_pg_attribute>(row);
                         has_one = has_one || (!column.attisdropped && is_sought(column.atttypid));
                       });
    if (has_one) {
      found.push_back(listed.location.store);
    }
  }
  return found;
}

std::vector<Oid> stores_using(Oid domain) {
  return stores_with_column([domain](Oid type) { return rests_on(type, domain); });
}

// PostgreSQL checks this for foreign tables only in its latest minor releases.
void require_no_stored_row_type(Oid relation) {
  const std::vector<Oid> family = with_descendants(relation);
  const std::vector<Oid> users = stores_with_column([&](Oid type) {
    std::vector<Field> fields;
    pg::call([&] { collect_fields(type, fields); });
    return std::ranges::find_first_of(fields, family, {}, &Field::relation) != fields.end();
  });
  if (!users.empty()) {
    throw Error(sqlstate::feature_not_supported,
                R"(cannot alter type "{}" because gstore_fdw table "{}" uses it)",
                pg::call([&] { return get_rel_name(relation); }),
                Store::open(users.front(), AccessShareLock)->name);
  }
}

// For a change that would have a heap table rewritten.
void require_no_stored_rows(Oid relation, std::string_view change) {
  for (const Oid member : with_descendants(relation)) {
    if (is_store(member)) {
      const std::shared_ptr<const Store> store = Store::open(member, AccessExclusiveLock);
      require_empty(*store, store->location(), change);
      // Dead rows, and the record of the columns' types, would still be of the old kind.
      remove_all_rows(*store);
    }
  }
}

bool is_null_literal(const Node* raw) {
  while (IsA(raw, TypeCast)) {
    raw = castNode(TypeCast, raw)->arg;
  }
  return IsA(raw, A_Const) && castNode(A_Const, raw)->isnull;
}

bool has_default(const ObjectAddress& column, const ColumnDef& definition) {
  // The same command may have replaced this one in the catalog since.
  if (definition.raw_default != nullptr && !is_null_literal(definition.raw_default)) {
    return true;
  }
  const pg::OpenRelation table(column.objectId, NoLock);
  const Node* const value =
      pg::call([&] { return build_column_default(table.get(), column.objectSubId); });
  return value != nullptr &&
         !(IsA(value, Const) && reinterpret_cast<const Const*>(value)->constisnull);
}

// A change of type makes the column's default and constraints anew.
bool may_add_expression(AlterTableType step) {
  return step == AT_AddColumn || step == AT_ColumnDefault || step == AT_CookedColumnDefault ||
         step == AT_AddConstraint || pg::sets_expression(step) || step == AT_AlterColumnType ||
         step == AT_ReplaceRelOptions;  // From CREATE OR REPLACE VIEW.
}

void after_changing_options(Oid id) {
  const std::shared_ptr<const Store> store = Store::open(id, AccessExclusiveLock);
  const Location former{id, !store->options.durable};
  require_empty(*store, former, "change option \"durable\"");
  storage::purge(former);
  reconcile_images_at_commit();
}

void after_attaching(const PartitionCmd& command) {
  const Oid partition = pg::call([&] { return RangeVarGetRelid(command.name, NoLock, false); });
  validate_family(partition, {.partition = true});
  validate_default_sibling(partition);
}

// pg_dump --disable-triggers turns all of a table's triggers off, and then on but not ALWAYS. The
// guard on the internal tables must outlast both: it drops the rows of stores that were left out.
void keep_guards(Oid relation) {
  const pg::OpenRelation table(relation, NoLock);
  pg::call([&] {
    const TriggerDesc* const triggers = CopyTriggerDesc(table->trigdesc);
    for (int i = 0; triggers != nullptr && i < triggers->numtriggers; ++i) {
      const Trigger& trigger = triggers->triggers[i];
      if (pg::is_c_function(trigger.tgfoid, "plcuda_gstore_guard")) {
        pg::make_trigger_fire_always(table.get(), trigger.tgname);
      }
    }
    CommandCounterIncrement();
  });
}

}  // namespace

void after_alter_table(const CollectedCommand& command) {
  const Oid relation = command.d.alterTable.objectId;
  const auto steps = pg::items<CollectedATSubcmd>(command.d.alterTable.subcmds);
  const auto action_of = [](const CollectedATSubcmd* step) -> const AlterTableCmd& {
    return *castNode(AlterTableCmd, step->parsetree);
  };

  // Not for the others: a restore attaches each of thousands of partitions to one parent.
  if (std::any_of(steps.begin(), steps.end(), [&](const CollectedATSubcmd* step) {
        return may_add_expression(pg::kind_of(action_of(step)));
      })) {
    for (const Oid member : with_descendants(relation)) {
      link_to_stores({RelationRelationId, member, 0});
    }
  }

  // ALTER TYPE names a composite type, and only its steps name the tables of that type.
  std::set<Oid> altered{relation};

  // Refusals come first, since the rows cannot be read under a definition that is refused.
  for (const CollectedATSubcmd* step : steps) {
    const AlterTableType type = pg::kind_of(action_of(step));
    const ObjectAddress& column = step->address;
    if (type == AT_AlterColumnType) {
      require_no_stored_rows(column.objectId, "change the type of a column");
      require_no_stored_row_type(column.objectId);
    } else if (pg::sets_expression(type)) {
      require_no_stored_rows(column.objectId, "change the expression of a column");
    } else if (type == AT_AddColumn && column.objectSubId > 0) {
      altered.insert(column.objectId);
      if (has_default(column, *castNode(ColumnDef, action_of(step).def))) {
        require_no_stored_rows(column.objectId, "add a column with a default");
      }
    } else if (type == AT_GenericOptions && is_store(relation)) {
      after_changing_options(relation);
    }
  }

  Checks checks;
  for (const CollectedATSubcmd* step : steps) {
    switch (pg::kind_of(action_of(step))) {
      case AT_AddColumn:
        checks.added_columns.insert(castNode(ColumnDef, action_of(step).def)->colname);
        break;
      case AT_SetNotNull:
        checks.not_null_columns.insert(action_of(step).name);
        break;
      case AT_AddConstraint:
      case AT_AlterConstraint:
      case AT_ValidateConstraint:
        checks.new_constraints = true;
        break;
      case AT_AttachPartition:
        after_attaching(*castNode(PartitionCmd, action_of(step).def));
        break;
      case AT_DisableTrigAll:
      case AT_EnableTrigAll:
        keep_guards(relation);
        break;
      default:
        break;
    }
  }
  if (!checks.added_columns.empty() || !checks.not_null_columns.empty() || checks.new_constraints) {
    for (const Oid table : altered) {
      validate_family(table, checks);
    }
  }
}

void after_create_table(Oid relation) {
  if (is_store(relation)) {
    Store::open(relation, AccessExclusiveLock);  // Refuses a temporary one.
    // A store that was dropped while event triggers were off may have had this OID.
    storage::purge({relation, true});
    storage::purge({relation, false});
  }
  validate_default_sibling(relation);
}

void after_alter_domain(Oid domain, const AlterDomainStmt& statement) {
  constexpr char set_not_null = 'O';
  constexpr char add_constraint = 'C';
  constexpr char validate_constraint = 'V';
  if (statement.subtype != set_not_null && statement.subtype != validate_constraint &&
      (statement.subtype != add_constraint ||
       castNode(Constraint, statement.def)->skip_validation)) {
    return;
  }
  for (const Oid store : stores_using(domain)) {
    validate_rows(store, {.domain = domain});
  }
}

}  // namespace plcuda::gstore
