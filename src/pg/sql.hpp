// Running SQL, and writing names and text into it.
#pragma once

#include <string>
#include <vector>

#include "pg/guard.hpp"

namespace plcuda::pg {

std::string quote_name(const std::string& name);
std::string quote_text(const std::string& text);

// With its schema, and quoted.
std::string relation_name(Oid relation);

// Runs one statement, and returns how many rows it wrote.
uint64_t execute(const std::string& statement);

// Every column must be of a type that is passed by value, or points to memory that outlives the
// query. A NULL is 0.
std::vector<std::vector<Datum>> query(const std::string& statement);

}  // namespace plcuda::pg
