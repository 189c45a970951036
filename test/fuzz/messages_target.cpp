// What one of our processes encodes for another: a module, a remote call, and the plan of an image.
#include "channel/module_image.hpp"
#include "channel/remote_call.hpp"
#include "gstore/format/image_plan.hpp"
#include "target.hpp"

namespace plcuda::fuzz {
namespace {

using channel::ModuleImage;
using channel::RemoteCall;
using gstore::ImagePlan;

template <class Message>
std::string encoded(const Message& message) {
  return text_of(message.encode().bytes());
}

template <class Message>
void check(std::string_view input) {
  std::string once;
  if (accepts([&] { once = encoded(Message::decode(bytes_in(input))); })) {
    expect(once.size() <= input.size(), "a message holds no more than was sent");
    expect(encoded(Message::decode(bytes_in(once))) == once, "a message survives another trip");
  }
}

void run(std::string_view input) {
  check<ModuleImage>(input);
  check<RemoteCall>(input);
  check<ImagePlan>(input);
}

Seeds seeds() {
  const ModuleImage module{"code", {.uses_gpu = true}, {{"/lib/a.so", "stamp", true}}};
  const RemoteCall call{
      {"server", {{"port", "5432"}}, "UTF8", true, 10}, "f", false, {{23, "1"}, {0, std::nullopt}}};
  ImagePlan plan;
  plan.parts.push_back({1, 0, gstore::RowSet(100)});
  plan.parts.back().dead.add(7);
  plan.columns.push_back({{23, false, gstore::Placement::Form::ragged}, {0}});
  return {encoded(module), encoded(call), encoded(plan)};
}

const Target target("messages", run, seeds);

}  // namespace
}  // namespace plcuda::fuzz
