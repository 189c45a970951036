#pragma once

extern "C" __attribute__((visibility("default"))) int plcuda_worker_main(int argc, char** argv);
