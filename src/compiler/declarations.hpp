// As much of the grammar of declarations as translation needs. All take and give token indexes.
#pragma once

#include "compiler/tokens.hpp"

namespace plcuda::compiler {

// A ";", a closing bracket, or the end of the text.
bool ends_declaration(const Tokens& tokens, size_t index);

// The "<" of the template arguments that end at `index`, or `none`.
size_t opening_angle(const Tokens& tokens, size_t index);

// Specifiers come in any order, so some may precede the one at `index`.
size_t start_of_specifiers(const Tokens& tokens, size_t index);

// Whether this is a "(" that does not belong to an attribute or the like.
bool opens_parameters(const Tokens& tokens, size_t index);

// The "{" of the function that is being declared at `index`, or `none`.
size_t find_body(const Tokens& tokens, size_t index);

// The names of the parameters that are written as references.
std::vector<size_t> reference_parameters(const Tokens& tokens, size_t parameters);

// The "," or closing token after the declarator that is in progress at `index`.
size_t end_of_declarator(const Tokens& tokens, size_t index);

// Whether this "{" opens a namespace or an `extern "C"`.
bool opens_namespace(const Tokens& tokens, size_t index);

}  // namespace plcuda::compiler
