// A function's body, taken apart along its directives.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "language/compiler_options.hpp"
#include "language/location.hpp"
#include "language/scanner.hpp"

namespace plcuda::language {

inline constexpr size_t max_source_bytes = size_t{16} << 20;
inline constexpr size_t max_include_depth = 32;

struct CodeLine {
  Location location;
  Line line;
};

struct Block {
  Location opening;
  Location closing;
  std::vector<CodeLine> lines;
};

// An SQL function, as a directive names it.
struct HelperName {
  std::string text;
  Location location;
};

// "k" or "m.width" in a #plcuda_specialize.
struct SpecializedName {
  enum class Part { value, width, height };

  std::string name;
  Part part;
  Location location;
};

enum class MatrixOrder { row, column };

struct Body {
  // Whether any code has an identifier with this in it.
  bool mentions(std::string_view part) const;

  Block declarations;
  Block entry;
  std::vector<std::string> libraries;
  std::optional<HelperName> sanity_check;
  std::optional<MatrixOrder> matrix_order;
  bool is_row = false;  // The entry is a #plcuda_row block.
  bool is_persistent = false;
  bool is_concurrent = false;
  std::vector<SpecializedName> specialized;
  CompilerOptions options;
  std::vector<HelperName> unexpanded_includes;
};

struct Included {
  uint32_t function;  // Identifies it, however it was spelled.
  std::string name;
  std::string text;
};

using IncludeExpander = std::function<Included(const HelperName&)>;

// Without an expander each #plcuda_include stays as a line, and what its text might supply (a
// block, or the end of one) is not missed.
Body parse_body(std::string_view text, const IncludeExpander& expand = nullptr);

}  // namespace plcuda::language
