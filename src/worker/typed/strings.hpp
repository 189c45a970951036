// The text and the lists of text that the running call has made.
#pragma once

#include <cstdarg>
#include <span>
#include <string>

#include "plcuda/typed/abi.h"

namespace plcuda::worker::typed::strings {

// Throws if it is NULL, or from an earlier call.
std::span<const abi::Chars> items_of(abi::Strings list);

__attribute__((format(printf, 1, 0))) std::string formatted(const char* format, va_list arguments);

void end_call();

}  // namespace plcuda::worker::typed::strings
