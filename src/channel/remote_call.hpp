// A call on another server, as a backend describes it to its agent. The result is a nullable field
// for each row, with the value as text.
#pragma once

#include <vector>

#include "channel/fields.hpp"

namespace plcuda::channel {

struct RemoteCall {
  struct Login {
    bool operator==(const Login&) const = default;

    std::string server;
    std::vector<std::pair<std::string, std::string>> options;  // Not all are libpq's.
    std::string encoding;
    bool needs_password = true;
    uint32_t local_role = 0;  // Roles share no connection, whatever their mappings.
  };

  struct Argument {
    uint32_t type;  // 0 leaves it to the server, whose OIDs are its own.
    std::optional<std::string> text;
  };

  static RemoteCall decode(Bytes encoded);
  FieldWriter encode() const;

  Login login;
  std::string function;  // A quoted name, or else a signature as the user gave it.
  bool is_signature = false;
  std::vector<Argument> arguments;
};

}  // namespace plcuda::channel
