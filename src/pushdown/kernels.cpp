#include "pushdown/kernels.hpp"

#include <list>

#include "language/row_function.hpp"
#include "language/session.hpp"
#include "settings/device.hpp"
#include "settings/settings.hpp"

namespace plcuda::pushdown {
namespace {

namespace session = language::session;

constexpr size_t most_remembered = 64;

std::list<std::pair<std::string, std::shared_ptr<const Kernel>>> remembered;  // The latest first.

std::string compile(std::string source, std::optional<channel::DeviceId> device) {
  compiler::Program program;
  program.source = std::move(source);
  program.kind = compiler::Program::Kind::query;
  program.may_be_classic = false;
  return session::build(program, session::Warnings::hide, device).bytes;
}

std::shared_ptr<const Kernel> build(const Shape& shape, channel::DeviceId device) {
  // Only this build finds mutable statics, and a function may have been created unchecked.
  for (const auto& function : shape.inputs().row_functions) {
    session::build(function->as_is.program(), session::Warnings::hide, device);
  }
  Kernel kernel{{}, compile(shape.source(), device)};
  Sha256().add(kernel.image).hex().copy(kernel.key.data(), kernel.key.size());
  return std::make_shared<const Kernel>(std::move(kernel));
}

}  // namespace

std::shared_ptr<const Kernel> kernel_for(const Shape& shape, channel::DeviceId device) {
  const std::string identity = fmt::format("{} {} {}\n{}", device, settings::debug(),
                                           settings::cuda_home(), shape.identity());
  const auto found =
      std::find_if(remembered.begin(), remembered.end(),
                   [&identity](const auto& entry) { return entry.first == identity; });
  if (found != remembered.end()) {
    remembered.splice(remembered.begin(), remembered, found);
  } else {
    remembered.emplace_front(identity, build(shape, device));
    remembered.resize(std::min(remembered.size(), most_remembered));
  }
  return remembered.front().second;
}

// Its address is taken so that it is compiled to the end, where a call of something missing shows.
void try_compiling(const language::Procedure& row_function) {
  if (settings::chosen_device_type() == compiler::DeviceType::gpu) {
    compile(
        fmt::format(R"(#define PLCUDA_QUERY
#include "plcuda/row.h"
{}extern "C" __global__ void plcuda_query(decltype(&plcuda_function::plcuda_body)* address) {{
  *address = plcuda_function::plcuda_body;
}}
)",
                    language::row_function_code(row_function.body, row_function.signature.interface,
                                                "plcuda_function")),
        std::nullopt);
  }
}

}  // namespace plcuda::pushdown
