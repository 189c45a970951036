// A reggstore argument.
#pragma once

#include "plcuda/typed/columns.h"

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
  using Form = abi::Form;

 public:
  table(int argument, const char* name) : argument_(argument), name_(name) {}

  bool is_null() const { return plcuda_table_is_null(argument_); }
  size_t rows() const { return plcuda_table_rows(argument_, name_); }
  size_t null_count(Name name) const { return plcuda_table_null_count(argument_, name_, name); }

  bool has_column(Name name) const {
    return plcuda_table_has_column(argument_, name_, name, nullptr);
  }

  // Whether column<T> or matrix<T> would accept its type.
  template <class T>
  bool has_column(Name name) const {
    return has(name, {Form::scalar, detail::element_of<T>(), true});
  }
  template <class T>
  bool has_matrix(Name name) const {
    return has(name, {Form::array, detail::element_of<T>(), true});
  }

  template <class T>
  column_view<T> column(Name name) const {
    return column_view<T>(find(name, {Form::scalar, detail::element_of<T>(), false}));
  }
  template <class T>
  column_view<T> column(Name name, allow_nulls_t /*tag*/) const {
    return column_view<T>(find(name, {Form::scalar, detail::element_of<T>(), true}));
  }

  template <class T>
  column_matrix<T> matrix(Name name) const {
    return column_matrix<T>(find(name, {Form::array, detail::element_of<T>(), false}));
  }
  template <class T>
  column_matrix<T> matrix(Name name, allow_nulls_t /*tag*/) const {
    return column_matrix<T>(find(name, {Form::array, detail::element_of<T>(), true}));
  }

  string_column strings(Name name) const {
    return string_column(find(name, {Form::text, {}, false}));
  }
  string_column strings(Name name, allow_nulls_t /*tag*/) const {
    return string_column(find(name, {Form::text, {}, true}));
  }

 private:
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
