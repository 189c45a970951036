#include "gstore/privileges.hpp"

#include <algorithm>

#include "pg/versions.hpp"

extern "C" {
#include <catalog/pg_authid.h>
#include <utils/acl.h>
#include <utils/lsyscache.h>
}

namespace plcuda::gstore {
namespace {

// `on_columns` is asked only if there is no privilege on the whole table.
template <class Check>
void require(const Store& store, Check on_columns) {
  pg::call([&] {
    if (pg_class_aclcheck(store.id, GetUserId(), ACL_SELECT) != ACLCHECK_OK && !on_columns()) {
      aclcheck_error(ACLCHECK_NO_PRIV, OBJECT_FOREIGN_TABLE, store.name.c_str());
    }
  });
}

bool may_select(Oid store, AclMaskHow columns) {
  return pg_attribute_aclcheck_all(store, GetUserId(), ACL_SELECT, columns) == ACLCHECK_OK;
}

}  // namespace

void require_select(const Store& store, std::span<const size_t> columns) {
  require(store, [&] {
    return may_select(store.id, ACLMASK_ANY) &&
           std::all_of(columns.begin(), columns.end(), [&](size_t column) {
             return pg_attribute_aclcheck(store.id, static_cast<AttrNumber>(column + 1),
                                          GetUserId(), ACL_SELECT) == ACLCHECK_OK;
           });
  });
}

void require_select_on_all_columns(const Store& store) {
  require(store, [&] { return may_select(store.id, ACLMASK_ALL); });
}

void require_select_on_some_column(const Store& store) { require_select(store, {}); }

void require_ownership(Oid store) {
  require_store(store);
  pg::call([store] {
    if (!pg::owns_table(store)) {
      aclcheck_error(ACLCHECK_NOT_OWNER, OBJECT_FOREIGN_TABLE, get_rel_name(store));
    }
  });
}

bool is_visible(Oid store) {
  return pg::call([store] {
    bool is_missing = false;
    const AclResult on_table = pg_class_aclcheck_ext(store, GetUserId(), ACL_SELECT, &is_missing);
    return !is_missing &&
           (on_table == ACLCHECK_OK || may_select(store, ACLMASK_ANY) ||
            has_privs_of_role(GetUserId(), ROLE_PG_READ_ALL_STATS) || pg::owns_table(store));
  });
}

}  // namespace plcuda::gstore
