#include "channel/remote_call.hpp"

namespace plcuda::channel {

RemoteCall RemoteCall::decode(Bytes encoded) {
  FieldReader fields(encoded);
  RemoteCall call;
  call.login.server = fields.take();
  for (auto left = fields.take_value<size_t>(); left > 0; --left) {
    auto& [name, value] = call.login.options.emplace_back();
    name = fields.take();
    value = fields.take();
  }
  call.login.encoding = fields.take();
  call.login.needs_password = fields.take_value<uint8_t>() != 0;
  call.login.local_role = fields.take_value<uint32_t>();
  call.function = fields.take();
  call.is_signature = fields.take_value<uint8_t>() != 0;
  while (!fields.at_end()) {
    call.arguments.push_back(
        {fields.take_value<uint32_t>(), std::optional<std::string>(fields.take_nullable())});
  }
  return call;
}

FieldWriter RemoteCall::encode() const {
  FieldWriter fields;
  fields.add(login.server);
  fields.add_value(login.options.size());
  for (const auto& [name, value] : login.options) {
    fields.add(name);
    fields.add(value);
  }
  fields.add(login.encoding);
  fields.add_value(login.needs_password);
  fields.add_value(login.local_role);
  fields.add(function);
  fields.add_value(is_signature);
  for (const Argument& argument : arguments) {
    fields.add_value(argument.type);
    fields.add(argument.text);
  }
  return fields;
}

}  // namespace plcuda::channel
