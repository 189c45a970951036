#include "channel/column_type.hpp"

#include <fmt/core.h>

namespace plcuda::channel {

std::string cpp_name(abi::Element element) {
  using Kind = abi::Element::Kind;
  switch (element.kind) {
    case Kind::boolean:
      return "bool";
    case Kind::signed_integer:
      return element.size == 1 ? "char" : fmt::format("int{}_t", element.size * 8);
    case Kind::unsigned_integer:
      return fmt::format("uint{}_t", element.size * 8);
    case Kind::floating:
      return element.size == 2 ? "__half" : element.size == 4 ? "float" : "double";
    case Kind::raw:
      break;
  }
  return fmt::format("plcuda::raw<{}>", element.size);
}

}  // namespace plcuda::channel
