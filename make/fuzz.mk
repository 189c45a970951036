# The fuzzers: one program, built by clang from the parsers alone. See docs/fuzzing.md.

FUZZ_CXX ?= clang++
FUZZ_TARGETS ?= $(patsubst test/fuzz/%_target.cpp,%,$(wildcard test/fuzz/*_target.cpp))
FUZZ_SEED ?= 1
FUZZ_RUNS ?= 3000
FUZZ_OUT := build/fuzz

FUZZ_SOURCES := $(wildcard test/fuzz/*.cpp) $(addprefix src/,$(addsuffix .cpp, \
  $(addprefix base/,child_process elf_symbols error files memory_file) \
  $(addprefix channel/,column_type module_image output_lines protocol remote_call shared_buffer \
    worker_channel) \
  $(addprefix compiler/,concurrency cpu_translation declarations dependencies diagnostics \
    gpu_features launch_syntax module_traits name_clashes tokens) \
  $(addprefix gstore/format/,chunk image_builder image_plan row_set segment) \
  $(addprefix language/,assembly body compiler_options constants cpp_types frame names \
    row_function scanner)))
FUZZ_OBJS := $(call objects_in,$(FUZZ_OUT),$(FUZZ_SOURCES))

# Optimising would take longer than the short run itself.
FUZZ_COMPILE = $(FUZZ_CXX) $(LANGUAGE_FLAGS) $(WARNING_FLAGS) -O0 -gline-tables-only \
  -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
  -fsanitize-coverage-ignorelist=test/fuzz/unguided.txt

$(FUZZ_OUT)/common.pch: make/precompiled/common.hpp test/fuzz/unguided.txt
	@mkdir -p $(@D)
	@echo "  CLANG $<"
	@$(FUZZ_COMPILE) -fpch-instantiate-templates -x c++-header $< -o $@

$(FUZZ_OBJS): $(FUZZ_OUT)/%.o: %.cpp $(FUZZ_OUT)/common.pch
	@mkdir -p $(@D)
	@echo "  CLANG $<"
	@$(FUZZ_COMPILE) -include-pch $(FUZZ_OUT)/common.pch -MMD -MP -c $< -o $@

-include $(FUZZ_OBJS:.o=.d)

# Older sanitizers cannot cope with all the addresses that a movable program may be given.
$(FUZZ_OUT)/fuzzer: $(FUZZ_OBJS)
	@echo "  LINK  $@"
	@$(FUZZ_COMPILE) -no-pie $^ -o $@ -lfmt

$(FUZZ_OUT)/symbols_seed.o: test/fuzz/symbols_seed.c
	@mkdir -p $(@D)
	@$(FUZZ_CXX) -x c -c $< -o $@

.PHONY: run-fuzzers $(FUZZ_TARGETS:%=run-fuzzer-%)
run-fuzzers: $(FUZZ_TARGETS:%=run-fuzzer-%)

# A short run starts from the seeds alone. A timed one goes on from what earlier runs have found.
$(FUZZ_TARGETS:%=run-fuzzer-%): run-fuzzer-%: $(FUZZ_OUT)/fuzzer $(FUZZ_OUT)/symbols_seed.o
	@$(if $(FUZZ_SECONDS),,rm -rf $(FUZZ_OUT)/corpus/$*;) mkdir -p $(FUZZ_OUT)/corpus/$*
	@$< --target=$* --write-seeds=$(FUZZ_OUT)/corpus/$* $(FUZZ_OUT)/corpus/$* \
	  $(addprefix -dict=,$(wildcard test/fuzz/$*.dict)) -seed=$(FUZZ_SEED) -reload=0 -timeout=60 \
	  $(if $(FUZZ_SECONDS),-max_total_time=$(FUZZ_SECONDS),-runs=$(FUZZ_RUNS)) -max_len=2048 \
	  -artifact_prefix=$(FUZZ_OUT)/$*- 2>$(FUZZ_OUT)/$*.log || \
	  { grep -v '^#[0-9]' $(FUZZ_OUT)/$*.log; exit 1; }
	@echo "  FUZZ  $*: $$(tail -n 1 $(FUZZ_OUT)/$*.log)"
