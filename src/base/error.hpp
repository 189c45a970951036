// The exception that becomes an SQL error. It needs nothing from PostgreSQL.
#pragma once

#include <fmt/core.h>

#include <array>
#include <cerrno>
#include <exception>
#include <string>
#include <utility>

namespace plcuda {

using SqlState = std::array<char, 6>;

namespace sqlstate {
inline constexpr SqlState success{"00000"};
inline constexpr SqlState warning{"01000"};
inline constexpr SqlState unable_to_connect{"08001"};
inline constexpr SqlState connection_failure{"08006"};
inline constexpr SqlState feature_not_supported{"0A000"};
inline constexpr SqlState cardinality_violation{"21000"};
inline constexpr SqlState null_value_not_allowed{"22004"};
inline constexpr SqlState invalid_parameter_value{"22023"};
inline constexpr SqlState string_data_length_mismatch{"22026"};
inline constexpr SqlState array_subscript_error{"2202E"};
inline constexpr SqlState invalid_text_representation{"22P02"};
inline constexpr SqlState not_null_violation{"23502"};
inline constexpr SqlState unique_violation{"23505"};
inline constexpr SqlState check_violation{"23514"};
inline constexpr SqlState triggered_data_change_violation{"27000"};
inline constexpr SqlState invalid_password{"28P01"};
inline constexpr SqlState prohibited_statement_attempted{"2F003"};
inline constexpr SqlState external_routine_exception{"38000"};
inline constexpr SqlState external_routine_invocation_exception{"39000"};
inline constexpr SqlState serialization_failure{"40001"};
inline constexpr SqlState insufficient_privilege{"42501"};
inline constexpr SqlState syntax_error{"42601"};
inline constexpr SqlState duplicate_column{"42701"};
inline constexpr SqlState undefined_column{"42703"};
inline constexpr SqlState undefined_object{"42704"};
inline constexpr SqlState datatype_mismatch{"42804"};
inline constexpr SqlState wrong_object_type{"42809"};
inline constexpr SqlState undefined_function{"42883"};
inline constexpr SqlState undefined_table{"42P01"};
inline constexpr SqlState invalid_function_definition{"42P13"};
inline constexpr SqlState invalid_recursion{"42P19"};
inline constexpr SqlState insufficient_resources{"53000"};
inline constexpr SqlState disk_full{"53100"};
inline constexpr SqlState out_of_memory{"53200"};
inline constexpr SqlState program_limit_exceeded{"54000"};
inline constexpr SqlState object_not_in_prerequisite_state{"55000"};
inline constexpr SqlState object_in_use{"55006"};
inline constexpr SqlState lock_not_available{"55P03"};
inline constexpr SqlState query_canceled{"57014"};
inline constexpr SqlState system_error{"58000"};
inline constexpr SqlState undefined_file{"58P01"};
inline constexpr SqlState fdw_invalid_option_name{"HV00D"};
inline constexpr SqlState assert_failure{"P0004"};
inline constexpr SqlState internal_error{"XX000"};
inline constexpr SqlState data_corrupted{"XX001"};
}  // namespace sqlstate

// throw Error(sqlstate::syntax_error, "unknown name \"{}\"", name).hint("Try \"{}\".", other);
class Error : public std::exception {
 public:
  template <class... Args>
  Error(SqlState state, fmt::format_string<Args...> format, Args&&... args)
      : state_(state), message_(fmt::format(format, std::forward<Args>(args)...)) {}

  template <class... Args>
  Error detail(fmt::format_string<Args...> format, Args&&... args) && {
    detail_ = fmt::format(format, std::forward<Args>(args)...);
    return std::move(*this);
  }

  template <class... Args>
  Error hint(fmt::format_string<Args...> format, Args&&... args) && {
    hint_ = fmt::format(format, std::forward<Args>(args)...);
    return std::move(*this);
  }

  const char* what() const noexcept override { return message_.c_str(); }
  SqlState state() const { return state_; }
  const std::string& message() const { return message_; }
  const std::string& detail() const { return detail_; }
  const std::string& hint() const { return hint_; }

 private:
  SqlState state_;
  std::string message_;
  std::string detail_;
  std::string hint_;
};

// "could not <action>: <strerror>", with the SQLSTATE that fits the code.
Error os_error(const std::string& action, int code = errno);

}  // namespace plcuda
