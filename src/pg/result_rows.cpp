#include "pg/result_rows.hpp"

#include "pg/messages.hpp"

namespace plcuda::pg {

std::optional<Datum> text_or_null(std::string_view text) {
  if (text.empty()) {
    return std::nullopt;
  }
  const std::string valid = escape_invalid(text);
  return make_varlena(bytes_at(valid.data(), valid.size()));
}

}  // namespace plcuda::pg
