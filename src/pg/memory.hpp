// C++ objects and PostgreSQL's memory contexts.
#pragma once

#include <memory>

#include "pg/guard.hpp"

extern "C" {
#include <utils/memutils.h>
}

namespace plcuda::pg {

// For state that spans callbacks: it is destroyed with the context, after an error too. By then the
// transaction has let go of its resources, so the object must hold none.
template <class T>
T* hand_over(std::unique_ptr<T> object, MemoryContext context) {
  auto* const callback = static_cast<MemoryContextCallback*>(
      call([context] { return MemoryContextAlloc(context, sizeof(MemoryContextCallback)); }));
  callback->func = [](void* owned) { delete static_cast<T*>(owned); };
  callback->arg = object.get();
  MemoryContextRegisterResetCallback(context, callback);
  return object.release();
}

// May raise.
inline MemoryContext create_scratch_context() {
  // NOLINTNEXTLINE(bugprone-implicit-widening-of-multiplication-result): the sizes are
  // PostgreSQL's.
  return AllocSetContextCreate(CurrentMemoryContext, "plcuda scratch", ALLOCSET_DEFAULT_SIZES);
}

}  // namespace plcuda::pg
