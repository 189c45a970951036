// Messages for the client and the log, made of text that may come from anywhere.
#pragma once

#include <string_view>

#include "pg/postgres.hpp"

namespace plcuda::pg {

// Sends a message at an ereport level; at ERROR it throws ServerError. Bytes that are not valid in
// the database's encoding appear as \xNN.
void report(int level, const Error& message);

void notice(std::string_view text);

}  // namespace plcuda::pg
