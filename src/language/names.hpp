// Which SQL names become C++ variables.
#pragma once

#include "language/body.hpp"

namespace plcuda::language {

// The stem and then digits, like arg1.
bool is_numbered(std::string_view name, std::string_view stem);

// Not a keyword, and not a name that the assembled source or the compiler has a use for.
bool is_variable_name(std::string_view name);

// Whether the host code, or a macro that it might expand, has that name on its own.
bool may_use_variable(const Body& body, std::string_view name);

// Whether the code asks if that variable's argument is NULL.
bool tests_for_null(const Body& body, std::string_view name);

// Whether the code has that identifier anywhere.
bool has_word(const Body& body, std::string_view word);

// No program that was written for PG-Strom does.
bool names_our_namespace(const Body& body);

}  // namespace plcuda::language
