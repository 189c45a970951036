// A reggstore argument.
#pragma once

#include "plcuda/typed/array_column.h"
#include "plcuda/typed/columns.h"
#include "plcuda/typed/number_column.h"

namespace plcuda {
namespace detail {

struct ColumnName : abi::Chars {
  ColumnName(const char* name) : abi::Chars{name, __builtin_strlen(name)} {}

  template <characters Name>
  ColumnName(const Name& name) : abi::Chars{name.data(), name.size()} {}
};

}  // namespace detail

class table {
  using Name = detail::ColumnName;
  using Reading = abi::ColumnRequest::Reading;

 public:
  table(int argument, const char* name) : argument_(argument), name_(name) {}

  bool is_null() const { return plcuda_table_is_null(argument_); }
  size_t rows() const { return plcuda_table_rows(argument_, name_); }
  size_t null_count(Name name) const { return facts(name).null_count; }
  unsigned type_oid(Name name) const { return facts(name).type; }
  const char* type_name(Name name) const { return facts(name).type_name; }

  bool has_column(Name name) const {
    return plcuda_table_has_column(argument_, name_, name, nullptr);
  }

  // Whether column<T> or matrix<T> would accept its type.
  template <class T>
  bool has_column(Name name) const {
    return has(name, {Reading::column, detail::element_of<T>(), true});
  }
  template <class T>
  bool has_matrix(Name name) const {
    return has(name, {Reading::matrix, detail::element_of<T>(), true});
  }

  template <class T>
  column_view<T> column(Name name) const {
    return column_view<T>(find(name, {Reading::column, detail::element_of<T>(), false}));
  }
  template <class T>
  column_view<T> column(Name name, allow_nulls_t /*tag*/) const {
    return column_view<T>(find(name, {Reading::column, detail::element_of<T>(), true}));
  }

  template <class T>
  column_matrix<T> matrix(Name name) const {
    return column_matrix<T>(find(name, {Reading::matrix, detail::element_of<T>(), false}));
  }
  template <class T>
  column_matrix<T> matrix(Name name, allow_nulls_t /*tag*/) const {
    return column_matrix<T>(find(name, {Reading::matrix, detail::element_of<T>(), true}));
  }

  template <class T>
  array_column<T> arrays(Name name) const {
    return array_column<T>(find(name, {Reading::arrays, detail::element_of<T>(), false}));
  }
  template <class T>
  array_column<T> arrays(Name name, allow_nulls_t /*tag*/) const {
    return array_column<T>(find(name, {Reading::arrays, detail::element_of<T>(), true}));
  }

  bool has_numbers(Name name) const { return has(name, {Reading::numbers, {}, true}); }
  number_column numbers(Name name) const {
    return number_column(find(name, {Reading::numbers, {}, false}));
  }
  number_column numbers(Name name, allow_nulls_t /*tag*/) const {
    return number_column(find(name, {Reading::numbers, {}, true}));
  }

  string_column strings(Name name) const {
    return string_column(find(name, {Reading::strings, {}, false}));
  }
  string_column strings(Name name, allow_nulls_t /*tag*/) const {
    return string_column(find(name, {Reading::strings, {}, true}));
  }

 private:
  abi::ColumnFacts facts(Name name) const { return plcuda_table_facts(argument_, name_, name); }

  bool has(Name name, abi::ColumnRequest request) const {
    return plcuda_table_has_column(argument_, name_, name, &request);
  }

  abi::Column find(Name name, abi::ColumnRequest request) const {
    abi::Column found{};
    plcuda_table_column(&found, argument_, name_, name, request);
    return found;
  }

  int argument_;
  const char* name_;
};

}  // namespace plcuda
