#include "pg/local_state.hpp"

extern "C" {
#include <utils/guc.h>
}

namespace plcuda::pg {

void set_locally(const char* name, const char* value) {
  set_config_option(name, value, PGC_USERSET, PGC_S_SESSION, GUC_ACTION_SAVE, true, 0, false);
}

void use_portable_output() {
  set_locally("datestyle", "ISO");
  set_locally("intervalstyle", "postgres");
  set_locally("extra_float_digits", "3");
}

void run_as(Oid role, int restrictions, const std::function<void()>& work) {
  Oid caller = InvalidOid;
  int in_force = 0;
  GetUserIdAndSecContext(&caller, &in_force);
  SetUserIdAndSecContext(role, in_force | restrictions);
  const int level = NewGUCNestLevel();
  work();
  call([level] { AtEOXact_GUC(false, level); });
  SetUserIdAndSecContext(caller, in_force);
}

}  // namespace plcuda::pg
