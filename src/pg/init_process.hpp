#pragma once

#include "pg/postgres.hpp"

namespace plcuda::pg {

// Process 1 inherits the children of a compiler or worker that we kill, and a backend's agent. A
// postmaster would take their deaths for crashed backends, and restart the cluster.
inline void require_init_process() {
  if (PostmasterPid == 1) {
    throw Error(sqlstate::object_not_in_prerequisite_state,
                "PL/CUDA cannot run while the server is process 1")
        .detail("The server would take a canceled compiler or function for a crash, and restart.")
        .hint("Give the container an init process, as \"docker run --init\" does.");
  }
}

}  // namespace plcuda::pg
