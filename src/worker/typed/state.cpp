#include "worker/typed/state.hpp"

#include "worker/queries/scratch.hpp"
#include "worker/typed/arrays.hpp"
#include "worker/typed/outputs.hpp"
#include "worker/typed/strings.hpp"

namespace plcuda::worker::typed {

void end_call() {
  outputs::end_call();
  arrays::end_call();
  strings::end_call();
  queries::scratch::end_call();
  forget_variables();
  mark_cublas_for_reset();
}

}  // namespace plcuda::worker::typed
