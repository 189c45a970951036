// Messages for the client and the log, made of text that may come from anywhere.
#pragma once

#include <string_view>

#include "pg/postgres.hpp"

namespace plcuda::pg {

// Bytes that are not valid in the database's encoding become \xNN.
std::string escape_invalid(std::string_view text);

// Sends a message, so escaped, at an ereport level. At ERROR it throws ServerError.
void report(int level, const Error& message);

// For a type's input function: an ERROR, unless the caller collects them, as COPY's ON_ERROR does.
void refuse_input(FunctionCallInfo fcinfo, const Error& reason);

void notice(std::string_view text);

// Sends a line of a function's output as the notice or warning that it is.
void show_output(std::string_view line);

// Whether a message would have to wait for the client to read earlier ones.
bool client_is_behind();

}  // namespace plcuda::pg
