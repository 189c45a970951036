// The streams, events, library handles and files that the running call has not yet destroyed.
#pragma once

#include "worker/intercept.hpp"

namespace plcuda::worker::handles {

// What destroys a handle also tells its kind.
using Destroyer = LibraryFunction<int(void*)>;

void remember(const Destroyer& destroyer, void* handle);

// False if the handle was not the call's.
bool forget(const Destroyer& destroyer, void* handle);

// For a function that returns 0 when it has stored a new handle. Returns `status`.
inline int remember_if_created(int status, const Destroyer& destroyer, void* const* created) {
  if (status == 0) {
    remember(destroyer, *created);
  }
  return status;
}

// Newest first, since a handle may depend on an older one.
void destroy_all();

// Exempts the call's handles from that, until their keeper is released.
void keep_all(const void* keeper);
void release(const void* keeper);

// Whether it holds more than a leak is allowed to.
bool keeps_too_many(const void* keeper);

}  // namespace plcuda::worker::handles
