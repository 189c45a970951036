// Core changes a foreign table's definition without a look at its rows. These run just after it,
// and check the rows or refuse the change.
#pragma once

#include "pg/guard.hpp"

extern "C" {
#include <tcop/deparse_utility.h>
}

namespace plcuda::gstore {

// Of any relation: a store may be its partition or its child.
void after_alter_table(const CollectedCommand& command);
void after_create_table(Oid relation);
void after_alter_domain(Oid domain, const AlterDomainStmt& statement);

}  // namespace plcuda::gstore
