# Goals that fetch their packages, build, and work on a throwaway cluster.

JOBS ?= $(shell nproc)
BUILD = $(MAKE) --no-print-directory -j$(JOBS)
PY = tools/python
OTHER_GOALS := $(filter-out $(WORKFLOWS),$(MAKECMDGOALS))

# Tests that measure a GPU's memory need it to themselves, and `check` too uses one if it is there.
USABLE_DEVICE = $(shell $(PY) -c 'from tools import gpu; print(gpu.usable_device())')
TEST_JOBS ?= $(if $(filter cpu,$(USABLE_DEVICE)),$(JOBS),1)
# Each job has a cluster of its own, and takes whole files because their tests share compiles.
TEST_SHARING = loadfile
XDIST_FLAGS = $(if $(filter-out 1,$(TEST_JOBS)),-n $(TEST_JOBS) --dist $(TEST_SHARING))

KERNEL_CHECKERS ?= memcheck racecheck synccheck
# Ours and the examples', without the tests whose kernels go wrong on purpose.
KERNEL_TESTS ?= $(patsubst %,test/system/test_%.py,sanitizers kernel_suite examples ml_knn ml_kmeans \
  ml_logreg ml_extension pushdown_answers row_filters typed_stores store_images)

.NOTPARALLEL:
.PHONY: $(WORKFLOWS) $(OTHER_GOALS)

demo:
	@tools/install-packages build run
	@$(BUILD) all
	@$(PY) -m tools.demo

check-gpu: export PLCUDA_REQUIRE_GPU = 1
check check-gpu:
	@tools/install-packages build run test $(if $(XDIST_FLAGS),parallel-test)
	@$(PY) -m tools.gpu
	@$(PY) -m tools.fetch_pgvector
	@$(PY) -m tools.fetch_pyarrow
	@$(BUILD) all unit-check
	$(PY) -m tools.with_cluster $(MAKE) --no-print-directory installcheck
	$(PY) -m pytest $(XDIST_FLAGS) $(PYTEST_FLAGS)

matrix:
	@tools/install-packages build run test
	@$(PY) -m tools.matrix check $(VERSIONS)

sanitize:
	@$(MAKE) --no-print-directory check SANITIZE=1

# None of these tests measures the GPU's memory, and each takes longer than its compiles.
check-kernels: TEST_JOBS = $(JOBS)
check-kernels: TEST_SHARING = load
check-kernels: export PLCUDA_REQUIRE_GPU = 1
check-kernels:
	@tools/install-packages build run test $(if $(XDIST_FLAGS),parallel-test)
	@$(PY) -m tools.gpu
	@$(BUILD) all
	for checker in $(KERNEL_CHECKERS); do \
	  KERNEL_CHECKER=$$checker $(PY) -m pytest -m gpu $(XDIST_FLAGS) $(KERNEL_TESTS) \
	    $(PYTEST_FLAGS) || exit; done

check-cuda-12:
	@home=$$($(PY) -m tools.fetch_cuda 12) && CUDA_HOME=$$home $(MAKE) --no-print-directory check

bench:
	@tools/install-packages build run bench
	@$(BUILD) all
	@$(PY) -m bench $(SUITES)

soak:
	@tools/install-packages build run test
	@$(BUILD) all
	@$(PY) -m tools.soak $(SOAK_FLAGS)

fuzz:
	@tools/install-packages build fuzz
	@$(BUILD) run-fuzzers

include make/packages.mk

lint:
	@tools/install-packages build lint
	@tools/lint

$(OTHER_GOALS):
	@$(MAKE) $@
