// The worker's code is a library, so that the linker can check a module's references against it.
#include "worker/startup.hpp"

int main(int argc, char** argv) { return plcuda_worker_main(argc, argv); }
