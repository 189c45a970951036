// Every new connection loads the extension, and loading libfmt with it would add a tenth to its
// first call. So the one function that we use is compiled in, and the linker drops the library.
#define FMT_HEADER_ONLY
#ifndef __clang__  // g++ 13 misjudges fmt 9.
#pragma GCC diagnostic ignored "-Warray-bounds"
#pragma GCC diagnostic ignored "-Wstringop-overflow"
#endif
#include <fmt/format.h>

namespace plcuda::pg {

[[gnu::used]] constexpr std::string (*compiled_in)(fmt::string_view,
                                                   fmt::format_args) = fmt::vformat;

}  // namespace plcuda::pg
