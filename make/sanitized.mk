# With SANITIZE=1: a build of its own, under AddressSanitizer and UBSan.

SANITIZERS = -fsanitize=address,undefined -fno-sanitize-recover=all
CODE_FLAGS += -O1 -g1 -fno-omit-frame-pointer $(SANITIZERS)

# The CPU device switches stacks, and has the sanitizers' entry points for functions' debug builds.
$(DEVICE_OBJS): private SANITIZERS = -fsanitize=undefined -fsanitize-undefined-trap-on-error

OPTIONS_OBJ := $(OUT)/test/sanitizers/options.o
DELETE_OBJ := $(OUT)/test/sanitizers/worker_delete.o

# These run before the sanitizers have started.
$(OUT)/src/worker/host_heap.o $(OPTIONS_OBJ) $(DELETE_OBJ) $(WORKER_MAIN): private SANITIZERS =

$(OUT)/test/sanitizers/%.o: test/sanitizers/%.cpp
	@mkdir -p $(@D)
	@$(COMPILE) -c $< -o $@

$(SERVICES): $(OPTIONS_OBJ)

$(OUT)/plcuda-worker: $(OPTIONS_OBJ) $(DELETE_OBJ)
$(OUT)/plcuda-worker: private SANITIZERS =
$(OUT)/plcuda-worker: private WORKER_LIBRARIES = -Wl,--no-as-needed,--export-dynamic -lasan

all: $(OUT)/options.so
$(OUT)/options.so: private SANITIZERS =
$(OUT)/options.so: $(OPTIONS_OBJ)
	@$(LINK) -shared -z initfirst $^
