// Lists of strings, as text[] and as its literals.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "pg/guard.hpp"

namespace plcuda::pg {

using Texts = std::vector<std::optional<std::string>>;

Texts texts_of(Datum array);
Texts parse_texts(const char* literal);

// For an element of a list of columns. Throws if it is NULL.
const std::string& require_name(const std::optional<std::string>& name);

// In the current memory context.
char* format_texts(const Texts& texts);

}  // namespace plcuda::pg
