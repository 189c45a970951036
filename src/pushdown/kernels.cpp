#include "pushdown/kernels.hpp"

#include <list>

#include "language/query_code.hpp"
#include "language/session.hpp"
#include "settings/settings.hpp"

namespace plcuda::pushdown {
namespace {

namespace session = language::session;

constexpr size_t most_remembered = 64;

std::list<std::pair<std::string, std::shared_ptr<const Kernel>>> remembered;  // The latest first.

std::shared_ptr<const Kernel> build(const Shape& shape, channel::DeviceId device) {
  // Only this build finds mutable statics, and a function may have been created unchecked.
  for (const auto& function : shape.inputs().row_functions) {
    session::build(function->as_is.program(), session::Warnings::hide, device);
  }
  Kernel kernel{{}, language::compile_query(shape.source(), device)};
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

}  // namespace plcuda::pushdown
