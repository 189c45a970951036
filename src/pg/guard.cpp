#include "pg/guard.hpp"

#include <new>

#include "pg/messages.hpp"

extern "C" {
#include <utils/memutils.h>
}

namespace plcuda::pg::detail {
namespace {

// PG_END_TRY's work, for a body that leaves by a C++ exception.
class HandlerStack {
 public:
  HandlerStack() = default;
  HandlerStack(const HandlerStack&) = delete;
  HandlerStack& operator=(const HandlerStack&) = delete;
  ~HandlerStack() {
    PG_exception_stack = handler_;
    error_context_stack = context_;
  }

 private:
  sigjmp_buf* handler_ = PG_exception_stack;
  ErrorContextCallback* context_ = error_context_stack;
};

// Unlike the current context, this one cannot be deleted by a destructor on the way out.
MemoryContext error_carrier() {
  return CurTransactionContext != nullptr ? CurTransactionContext : TopMemoryContext;
}

void report_current_exception() {
  try {
    throw;
  } catch (const Error& error) {
    report(ERROR, error);
  } catch (const std::bad_alloc&) {
    call([] { ereport(ERROR, errcode(ERRCODE_OUT_OF_MEMORY), errmsg("out of memory")); });
  } catch (const std::exception& error) {
    report(ERROR, Error(sqlstate::internal_error, "unexpected C++ exception: {}", error.what()));
  }
}

}  // namespace

void run_guarded(void (*body)(void*), void* closure) {
  const HandlerStack restore_on_exit;
  MemoryContext caller = CurrentMemoryContext;
  PG_TRY();
  { body(closure); }
  PG_CATCH();
  {
    MemoryContextSwitchTo(error_carrier());
    ErrorData* error = CopyErrorData();
    FlushErrorState();
    MemoryContextSwitchTo(caller);
    throw ServerError{error};
  }
  PG_END_TRY();
}

// Our own errors go through a guarded ereport, which adds the context lines. Null stands for a
// failure to build even that.
ErrorData* capture_current_exception() noexcept {
  try {
    report_current_exception();
  } catch (const ServerError& error) {
    return error.data;
  } catch (...) {
    return nullptr;
  }
  return nullptr;
}

void raise(ErrorData* error) {
  if (error == nullptr) {
    ereport(ERROR, errmsg_internal("could not report a C++ exception"));
  }
  ReThrowError(error);
}

}  // namespace plcuda::pg::detail
