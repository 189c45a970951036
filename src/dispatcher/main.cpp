// The dispatcher: one process that owns all workers, and runs no user's code.
//
//   plcuda-dispatcher WORKER KEEPER_DIRECTORY STATISTICS_FILE
#include <cstdio>

#include "base/machine.hpp"
#include "dispatcher/server.hpp"

// No destructors: they would wait for each worker in turn, and the kernel ends them all at once.
int main(int argc, char** argv) {
  try {
    if (argc != 4) {
      throw std::invalid_argument("this program is started by the server");
    }
    plcuda::prepare_service_process();
    static auto* const server = new plcuda::dispatcher::Server({argv[1], argv[2]}, argv[3]);
    server->run();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "plcuda-dispatcher: %s\n", error.what());
    _exit(EXIT_FAILURE);
  }
  _exit(EXIT_SUCCESS);
}
