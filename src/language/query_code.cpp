#include "language/query_code.hpp"

#include "language/row_function.hpp"
#include "language/session.hpp"
#include "settings/device.hpp"

namespace plcuda::language {

std::string compile_query(std::string source, std::optional<channel::DeviceId> device) {
  compiler::Program program;
  program.source = std::move(source);
  program.kind = compiler::Program::Kind::query;
  program.may_be_classic = false;
  return session::build(program, session::Warnings::hide, device).bytes;
}

// Its address is taken so that it is compiled to the end, where a call of something missing shows.
void try_compiling_for_queries(const Procedure& row_function) {
  if (settings::chosen_device_type() == compiler::DeviceType::gpu) {
    compile_query(fmt::format(R"(#define PLCUDA_QUERY
#include "plcuda/row.h"
{}extern "C" __global__ void plcuda_query(decltype(&plcuda_function::plcuda_body)* address) {{
  *address = plcuda_function::plcuda_body;
}}
)",
                              row_function_code(row_function.body, row_function.signature.interface,
                                                "plcuda_function")),
                  std::nullopt);
  }
}

}  // namespace plcuda::language
