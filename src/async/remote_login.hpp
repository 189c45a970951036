#pragma once

#include "channel/remote_call.hpp"

namespace plcuda::async {

// How the current user logs in to a foreign server. Throws unless postgres_fdw would allow it.
channel::RemoteCall::Login login_to(const char* server_name);

}  // namespace plcuda::async
