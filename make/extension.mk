# The build: the extension, its programs, the CPU device, and what functions are built with.

EXTENSION = plcuda plcuda_ml
RELEASE := $(shell sed -n "s/^default_version = '\(.*\)'/\1/p" plcuda.control)

DATA_built = $(EXTENSION:%=build/%--$(RELEASE).sql)
DATA = $(wildcard sql/upgrades/*--*--*.sql)
REGRESS = $(sort $(basename $(notdir $(wildcard sql/*.sql))))
REGRESS_OPTS = --load-extension=plcuda --encoding=UTF8 --no-locale
ISOLATION = $(sort $(basename $(notdir $(wildcard test/isolation/specs/*.spec))))
ISOLATION_OPTS = --inputdir=test/isolation --outputdir=build/isolation --load-extension=plcuda
EXTRA_CLEAN = build

# PGXS would put in the compiler and flags that built the server, which need not exist here.
COMPILER := $(CXX)
GIVEN_FLAGS := $(CPPFLAGS) $(or $(CXXFLAGS),-g -O2 -fstack-protector-strong)
GIVEN_LINK_FLAGS := $(or $(LDFLAGS),-z relro -z now)

PGXS := $(shell $(PG_CONFIG) --pgxs)
ifeq ($(wildcard $(PGXS)),)
$(error PGXS not found. Install your postgresql-server-dev package, or set PG_CONFIG)
endif
include $(PGXS)

OUT := build$(if $(SANITIZE),/sanitized)
# What depends on the server's version. All the rest is built once for every version.
SERVER_OUT := $(OUT)/pg$(MAJORVERSION)

LANGUAGE_FLAGS = -std=c++20 -Isrc -Iinclude -D_GNU_SOURCE
POSTGRES_FLAGS = -isystem $(includedir_server) -idirafter make/fallback
# After the system's, since other libraries' headers may lie beside libpq's.
LIBPQ_FLAGS = -idirafter $(includedir)
WARNING_FLAGS = -Wall -Wextra -Wpointer-arith -Wformat-security $(if $(WERROR),-Werror)
CODE_FLAGS = $(GIVEN_FLAGS) -fno-strict-aliasing -fwrapv -fPIC -fvisibility=hidden \
  -fvisibility-inlines-hidden -ffunction-sections
COMPILE = $(COMPILER) $(LANGUAGE_FLAGS) $(WARNING_FLAGS) $(CODE_FLAGS)
LINK = $(COMPILER) $(CODE_FLAGS) $(GIVEN_LINK_FLAGS) -Wl,--as-needed,--gc-sections -o $@
LIBRARIES = -lfmt -lcrypto

objects_in = $(patsubst %.cpp,$(1)/%.o,$(sort $(2)))
objects = $(call objects_in,$(OUT),$(wildcard $(1)))
PLAIN_SOURCES := $(wildcard src/base/*.cpp src/channel/*.cpp src/compiler/*.cpp \
  src/gstore/format/*.cpp)
PLAIN_OBJS := $(call objects,$(PLAIN_SOURCES)) $(OUT)/build_id.o
SERVER_OBJS := $(call objects_in,$(SERVER_OUT),$(filter-out $(PLAIN_SOURCES),$(wildcard \
  src/pg/*.cpp src/settings/*.cpp src/language/*.cpp src/matrix/*.cpp src/gstore/*.cpp \
  src/gstore/*/*.cpp src/supervisor/*.cpp src/async/*.cpp src/pushdown/*.cpp src/handler/*.cpp \
  src/monitoring/*.cpp)))
WORKER_MAIN := $(OUT)/src/worker/main.o
WORKER_OBJS := $(filter-out $(WORKER_MAIN),$(call objects,src/worker/*.cpp src/worker/*/*.cpp))
KEEPER_MAIN := $(OUT)/src/keeper/main.o
KEEPER_OBJS := $(filter-out $(KEEPER_MAIN),$(call objects,src/keeper/*.cpp))
DISPATCHER_OBJS := $(call objects,src/dispatcher/*.cpp)
AGENT_OBJS := $(call objects,src/agent/*.cpp)
NVRTC_OBJS := $(call objects,src/nvrtc/*.cpp)
CHILD_OBJS := $(call objects,src/base/*.cpp src/channel/*.cpp src/driver/*.cpp) $(OUT)/build_id.o
DEVICE_OBJS := $(call objects,src/device/*.cpp)
UNIT_OBJS := $(call objects,test/unit/*.cpp)
PROGRAM_HEADERS := $(sort $(shell find include -name '*.h' -o -name functional))
SERVICES = $(addprefix $(OUT)/plcuda-,keeper dispatcher nvrtc) $(SERVER_OUT)/plcuda-agent
SUPPORT_PROGRAMS = $(SERVICES) $(addprefix $(OUT)/,plcuda-worker libplcuda-worker.so libplcuda-cpu.so)

all: $(SERVER_OUT)/plcuda.so $(SUPPORT_PROGRAMS) $(OUT)/link-options

# Only these objects can see PostgreSQL's headers, so a leak into plain code fails to compile.
$(SERVER_OBJS): private LANGUAGE_FLAGS += $(POSTGRES_FLAGS)
$(AGENT_OBJS): private LANGUAGE_FLAGS += $(LIBPQ_FLAGS)

# A switch of fibers is short enough for a stub to show.
$(DEVICE_OBJS): private LANGUAGE_FLAGS += -fno-plt

# Optimising the tests themselves would take far longer than running them.
$(OUT)/test/%.o $(OUT)/unit_tests.hpp.gch: private CODE_FLAGS += -O0

# The compiler takes NAME.gch for NAME, or the header itself if that one does not suit it.
.PRECIOUS: $(OUT)/%.hpp.gch
$(OUT)/%.hpp.gch: make/precompiled/%.hpp make/precompiled/common.hpp
	@mkdir -p $(@D)
	@echo "  CXX   $<"
	@$(COMPILE) -x c++-header $< -o $@

define compile_with
@mkdir -p $(@D)
@echo "  CXX   $<"
@$(COMPILE) -iquote $(OUT) -iquote make/precompiled -include $(1) -MMD -MP -c $< -o $@
endef

$(OUT)/src/%.o: src/%.cpp $(OUT)/common.hpp.gch
	$(call compile_with,common.hpp)
$(SERVER_OUT)/src/%.o: src/%.cpp $(OUT)/common.hpp.gch
	$(call compile_with,common.hpp)
$(OUT)/test/%.o: test/%.cpp $(OUT)/unit_tests.hpp.gch
	$(call compile_with,unit_tests.hpp)

-include $(patsubst %.o,%.d,$(PLAIN_OBJS) $(SERVER_OBJS) $(WORKER_MAIN) $(WORKER_OBJS) \
  $(KEEPER_MAIN) $(KEEPER_OBJS) $(DISPATCHER_OBJS) $(AGENT_OBJS) $(NVRTC_OBJS) $(CHILD_OBJS) \
  $(DEVICE_OBJS) $(UNIT_OBJS))

$(OUT)/build-id: $(sort $(shell find src include -type f))
	@mkdir -p $(@D)
	@cat $^ | sha256sum | cut -c-16 >$@

$(OUT)/build_id.o: $(OUT)/build-id
	@echo "const char* const plcuda::build_id = \"$$(cat $<)\";" | \
	  $(COMPILE) -include base/build_id.hpp -x c++ -c - -o $@

$(SERVER_OUT)/plcuda.so: $(PLAIN_OBJS) $(SERVER_OBJS) make/extension.map
	@echo "  LINK  $@"
	@$(LINK) -shared $(filter %.o,$^) -Wl,--version-script=make/extension.map $(LIBRARIES)

build/plcuda--$(RELEASE).sql: $(sort $(wildcard sql/extension/*.sql))
build/plcuda_ml--$(RELEASE).sql: $(sort $(wildcard sql/ml/*.sql))
$(DATA_built):
	@mkdir -p $(@D)
	cat $^ >$@

$(OUT)/libplcuda-worker.so: $(WORKER_OBJS) $(CHILD_OBJS) make/worker.map
	@echo "  LINK  $@"
	@$(LINK) -shared $(filter %.o,$^) -Wl,-soname,$(@F) \
	  -Wl,--version-script=make/worker.map,--no-undefined $(LIBRARIES)

$(OUT)/libplcuda-cpu.so: $(DEVICE_OBJS) $(call objects,src/base/*.cpp) make/device.map
	@echo "  LINK  $@"
	@$(LINK) -shared $(filter %.o,$^) -Wl,-soname,$(@F),-Bsymbolic \
	  -Wl,--version-script=make/device.map,--no-undefined -lboost_context $(LIBRARIES)

$(OUT)/plcuda-worker: $(WORKER_MAIN) $(OUT)/libplcuda-worker.so
	@echo "  LINK  $@"
	@$(LINK) $^ '-Wl,-rpath,$$ORIGIN' $(WORKER_LIBRARIES)

$(OUT)/plcuda-keeper: $(KEEPER_MAIN) $(KEEPER_OBJS)
$(OUT)/plcuda-dispatcher: $(DISPATCHER_OBJS)
$(OUT)/plcuda-nvrtc: $(NVRTC_OBJS)
$(SERVER_OUT)/plcuda-agent: $(AGENT_OBJS)
$(SERVER_OUT)/plcuda-agent: private LIBRARIES += -L$(libdir) -lpq $(rpath)
$(SERVICES): $(CHILD_OBJS)
	@mkdir -p $(@D)
	@echo "  LINK  $@"
	@$(LINK) $^ $(LIBRARIES)

# Diverts a module's calls to each function that the worker intercepts.
$(OUT)/link-options: $(OUT)/libplcuda-worker.so
	@nm --dynamic --defined-only $< | sed -n 's/.* __wrap_/-Wl,--wrap=/p' >$@

support_dir = $(DESTDIR)$(pkglibdir)/plcuda

.PHONY: install-support uninstall-support
install: install-support
install-support: all
	rm -rf '$(support_dir)/include'
	$(MKDIR_P) $(foreach directory,$(sort $(dir $(PROGRAM_HEADERS))),'$(support_dir)/$(directory)')
	$(INSTALL_PROGRAM) $(SUPPORT_PROGRAMS) '$(support_dir)/'
	$(INSTALL_DATA) $(OUT)/link-options $(OUT)/build-id '$(support_dir)/'
	$(foreach directory,$(sort $(dir $(PROGRAM_HEADERS))),$(INSTALL_DATA) \
	  $(filter $(PROGRAM_HEADERS),$(wildcard $(directory)*)) '$(support_dir)/$(directory)' &&) true
	$(INSTALL_SHLIB) $(SERVER_OUT)/plcuda.so '$(DESTDIR)$(pkglibdir)/'

uninstall: uninstall-support
uninstall-support:
	rm -rf '$(support_dir)' '$(DESTDIR)$(pkglibdir)/plcuda.so'

# The tests take from this archive only the objects that they use.
$(SERVER_OUT)/libplcuda.a: $(PLAIN_OBJS) $(SERVER_OBJS)
	@rm -f $@
	@ar crsT $@ $^

$(SERVER_OUT)/unit-tests: $(UNIT_OBJS) $(KEEPER_OBJS) \
  $(call objects,src/worker/block_pool.cpp src/device/block_threads.cpp src/driver/driver.cpp) \
  $(SERVER_OUT)/libplcuda.a
	@echo "  LINK  $@"
	@$(LINK) $^ -lgmock -lgtest_main -lgtest $(LIBRARIES)

.PHONY: unit-check print-lint-flags
unit-check: $(SERVER_OUT)/unit-tests
	$< --gtest_brief=1 $(GTEST_FLAGS)

print-lint-flags:
	@echo $(LANGUAGE_FLAGS) $(POSTGRES_FLAGS) $(LIBPQ_FLAGS)

include make/fuzz.mk
ifdef SANITIZE
include make/sanitized.mk
endif
