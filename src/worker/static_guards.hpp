#pragma once

namespace plcuda::worker::static_guards {

// After a jump out of a static's initialiser, lets the next call try it again, as an exception
// would.
void abandon_open();

}  // namespace plcuda::worker::static_guards
