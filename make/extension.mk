# The PGXS build: the extension, its programs, the CPU device, and what functions are built with.

EXTENSION = plcuda plcuda_ml
MODULE_big = plcuda
script_of = build/$(1)--$(shell sed -n "s/^default_version = '\(.*\)'/\1/p" $(1).control).sql

objects = $(patsubst %.cpp,build/%.o,$(sort $(wildcard $(1))))
PLAIN_OBJS := $(call objects,src/base/*.cpp src/channel/*.cpp src/compiler/*.cpp \
  src/gstore/format/*.cpp)
SERVER_OBJS := $(filter-out $(PLAIN_OBJS),$(call objects,src/pg/*.cpp src/settings/*.cpp \
  src/language/*.cpp src/matrix/*.cpp src/gstore/*.cpp src/gstore/*/*.cpp src/supervisor/*.cpp \
  src/async/*.cpp src/monitoring/*.cpp src/pushdown/*.cpp))
WORKER_MAIN := build/src/worker/main.o
WORKER_OBJS := $(filter-out $(WORKER_MAIN),$(call objects,src/worker/*.cpp src/worker/*/*.cpp))
KEEPER_MAIN := build/src/keeper/main.o
KEEPER_OBJS := $(filter-out $(KEEPER_MAIN),$(call objects,src/keeper/*.cpp))
DISPATCHER_OBJS := $(call objects,src/dispatcher/*.cpp)
AGENT_OBJS := $(call objects,src/agent/*.cpp)
NVRTC_OBJS := $(call objects,src/nvrtc/*.cpp)
CHILD_OBJS := $(call objects,src/base/*.cpp src/channel/*.cpp src/driver/*.cpp)
DEVICE_OBJS := $(call objects,src/device/*.cpp)
UNIT_OBJS := $(call objects,test/unit/*.cpp)
PROGRAM_HEADERS := $(sort $(shell find include -name '*.h' -o -name functional))
PROGRAMS = $(addprefix build/plcuda-,worker keeper dispatcher agent nvrtc)
PLAIN_LIBS = -lfmt -lcrypto

OBJS = $(PLAIN_OBJS) $(SERVER_OBJS)
SHLIB_LINK = -Wl,--version-script=make/extension.map,--gc-sections,--as-needed -lstdc++ -lm $(PLAIN_LIBS)
DATA_built := $(foreach extension,$(EXTENSION),$(call script_of,$(extension)))
REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=plcuda --encoding=UTF8 --no-locale
ISOLATION = $(sort $(basename $(notdir $(wildcard test/isolation/specs/*.spec))))
ISOLATION_OPTS = --inputdir=test/isolation --outputdir=build/isolation --load-extension=plcuda
EXTRA_CLEAN = build

# PGXS's bitcode rule would ignore our compiler flags.
override with_llvm = no

PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq ($(wildcard $(PGXS)),)
$(error PGXS not found. Install postgresql-server-dev-15 ("make demo" does), or set PG_CONFIG)
endif
include $(PGXS)

LANGUAGE_FLAGS = -std=c++20 -Isrc -Iinclude -D_GNU_SOURCE
POSTGRES_FLAGS = -isystem $(includedir_server)
LIBPQ_FLAGS = -isystem $(includedir)
override CXXFLAGS += -Wextra -fPIC -fvisibility=hidden -fvisibility-inlines-hidden -ffunction-sections

# Only these objects can see PostgreSQL's headers, so a leak into plain code fails to compile.
$(SERVER_OBJS): private LANGUAGE_FLAGS += $(POSTGRES_FLAGS)
$(AGENT_OBJS): private LANGUAGE_FLAGS += $(LIBPQ_FLAGS)

# A switch of fibers is short enough for a stub to show.
$(DEVICE_OBJS): private LANGUAGE_FLAGS += -fno-plt

# Optimising the tests themselves would take far longer than running them.
build/test/%.o build/unit_tests.hpp.gch: private override CXXFLAGS += -O0

# The compiler takes build/NAME.gch for NAME, or the header itself if that one does not suit it.
.PRECIOUS: build/%.hpp.gch
build/%.hpp.gch: make/precompiled/%.hpp make/precompiled/common.hpp make/extension.mk
	@mkdir -p $(@D)
	@echo "  CXX   $<"
	@$(CXX) $(LANGUAGE_FLAGS) $(CXXFLAGS) -x c++-header $< -o $@

define compile_with
@mkdir -p $(@D)
@echo "  CXX   $<"
@$(CXX) $(LANGUAGE_FLAGS) $(CXXFLAGS) -iquote build -iquote make/precompiled -include $(1) \
  -MMD -MP -c $< -o $@
endef

build/src/%.o: src/%.cpp build/common.hpp.gch
	$(call compile_with,common.hpp)
build/test/%.o: test/%.cpp build/unit_tests.hpp.gch
	$(call compile_with,unit_tests.hpp)

-include $(patsubst %.o,%.d,$(OBJS) $(WORKER_MAIN) $(WORKER_OBJS) $(KEEPER_MAIN) $(KEEPER_OBJS) \
  $(DISPATCHER_OBJS) $(AGENT_OBJS) $(NVRTC_OBJS) $(CHILD_OBJS) $(DEVICE_OBJS) $(UNIT_OBJS))

$(shlib): make/extension.map

$(call script_of,plcuda): $(sort $(wildcard sql/extension/*.sql))
$(call script_of,plcuda_ml): $(sort $(wildcard sql/ml/*.sql))
$(DATA_built):
	@mkdir -p $(@D)
	cat $^ >$@

# Programs take from this archive only the objects that they use.
build/libplcuda.a: $(OBJS)
	@rm -f $@
	@$(AR) crs $@ $^

build/libplcuda-worker.so: $(WORKER_OBJS) $(CHILD_OBJS) make/worker.map
	@echo "  LINK  $@"
	@$(CXX) $(CXXFLAGS) $(LDFLAGS) -shared -o $@ $(filter %.o,$^) -Wl,-soname,$(@F) \
	  -Wl,--version-script=make/worker.map,--gc-sections,--no-undefined $(PLAIN_LIBS)

build/libplcuda-cpu.so: $(DEVICE_OBJS) $(call objects,src/base/*.cpp) make/device.map
	@echo "  LINK  $@"
	@$(CXX) $(CXXFLAGS) $(LDFLAGS) -shared -o $@ $(filter %.o,$^) -Wl,-soname,$(@F),-Bsymbolic \
	  -Wl,--version-script=make/device.map,--gc-sections,--no-undefined -lboost_context $(PLAIN_LIBS)

build/plcuda-worker: $(WORKER_MAIN) build/libplcuda-worker.so
	@echo "  LINK  $@"
	@$(CXX) $(CXXFLAGS) $(LDFLAGS) -o $@ $^ '-Wl,-rpath,$$ORIGIN'

build/plcuda-keeper: $(KEEPER_MAIN) $(KEEPER_OBJS)
build/plcuda-dispatcher: $(DISPATCHER_OBJS)
build/plcuda-agent: $(AGENT_OBJS)
build/plcuda-agent: PLAIN_LIBS += -L$(libdir) -lpq
build/plcuda-nvrtc: $(NVRTC_OBJS)
$(filter-out build/plcuda-worker,$(PROGRAMS)): $(CHILD_OBJS)
	@echo "  LINK  $@"
	@$(CXX) $(CXXFLAGS) $(LDFLAGS) -o $@ $^ -Wl,--gc-sections $(PLAIN_LIBS)

# Diverts a module's calls to each function that the worker intercepts.
build/link-options: build/libplcuda-worker.so
	@nm --dynamic --defined-only $< | sed -n 's/.* __wrap_/-Wl,--wrap=/p' >$@

all: $(PROGRAMS) build/libplcuda-cpu.so build/link-options

support_dir = $(DESTDIR)$(pkglibdir)/plcuda

.PHONY: install-support uninstall-support
install: install-support
install-support: all
	rm -rf '$(support_dir)/include'
	$(MKDIR_P) $(foreach directory,$(sort $(dir $(PROGRAM_HEADERS))),'$(support_dir)/$(directory)')
	$(INSTALL_PROGRAM) $(PROGRAMS) build/libplcuda-*.so '$(support_dir)/'
	$(INSTALL_DATA) build/link-options '$(support_dir)/'
	for header in $(PROGRAM_HEADERS); do $(INSTALL_DATA) $$header '$(support_dir)/'$$header || exit; done

uninstall: uninstall-support
uninstall-support:
	rm -rf '$(support_dir)'

build/unit-tests: $(UNIT_OBJS) build/src/worker/block_pool.o build/src/device/block_threads.o \
  $(KEEPER_OBJS) build/src/driver/driver.o build/libplcuda.a
	@echo "  LINK  $@"
	@$(CXX) $(CXXFLAGS) $(LDFLAGS) $^ -o $@ -lgmock -lgtest_main -lgtest $(PLAIN_LIBS)

.PHONY: print-lint-flags
print-lint-flags:
	@echo $(LANGUAGE_FLAGS) $(POSTGRES_FLAGS) $(LIBPQ_FLAGS)
