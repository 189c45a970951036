#include "pg/sql.hpp"

extern "C" {
#include <executor/spi.h>
#include <utils/builtins.h>
#include <utils/lsyscache.h>
}

namespace plcuda::pg {
namespace {

template <class Read>
void run(const std::string& statement, Read read_result) {
  call([&] {
    SPI_connect();
    if (const int status = SPI_execute(statement.c_str(), false, 0); status < 0) {
      elog(ERROR, "could not run a statement: %s", SPI_result_code_string(status));
    }
    read_result();
    SPI_finish();
  });
}

}  // namespace

std::string quote_name(const std::string& name) {
  return call([&] { return quote_identifier(name.c_str()); });
}

std::string quote_text(const std::string& text) {
  return call([&] { return quote_literal_cstr(text.c_str()); });
}

std::string relation_name(Oid relation) {
  return call([relation] {
    return quote_qualified_identifier(get_namespace_name(get_rel_namespace(relation)),
                                      get_rel_name(relation));
  });
}

uint64_t execute(const std::string& statement) {
  uint64_t rows = 0;
  run(statement, [&] { rows = SPI_processed; });
  return rows;
}

std::vector<std::vector<Datum>> query(const std::string& statement) {
  std::vector<std::vector<Datum>> rows;
  run(statement, [&] {
    for (uint64_t i = 0; i < SPI_processed; ++i) {
      std::vector<Datum>& row = rows.emplace_back();
      for (int column = 1; column <= SPI_tuptable->tupdesc->natts; ++column) {
        bool is_null = false;
        row.push_back(
            SPI_getbinval(SPI_tuptable->vals[i], SPI_tuptable->tupdesc, column, &is_null));
      }
    }
  });
  return rows;
}

}  // namespace plcuda::pg
