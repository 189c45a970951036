// Its object file is the seed of symbols_target.cpp.
int rand(void);
int cudaMalloc(void);

int counter __asm__("_ZZ1fvE7counter");
int table __asm__("_ZN11_INTERNAL_a6thrust5tableE") = 1;
int scale __attribute__((section(".nv.global.init"))) = 2;
const char device_code[] = "\nstatic __device__ const int scale = 2;";

int f(void) { return rand() + cudaMalloc(); }
