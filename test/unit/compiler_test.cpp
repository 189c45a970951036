#include "compiler/dependencies.hpp"
#include "compiler/diagnostics.hpp"
#include "compiler/module_traits.hpp"
#include "support.hpp"

namespace plcuda::compiler {
namespace {

using channel::ModuleTraits;
using test::error_of;
using testing::ElementsAre;
using testing::EndsWith;
using testing::HasSubstr;

CommandResult failed(std::string output) {
  return {{.signaled = false, .code = 1}, std::move(output)};
}

TEST(Diagnostics, NamesTheFirstErrorOfEitherCompiler) {
  EXPECT_THAT(compile_error(failed("function body(2): warning #177-D: unused\n"
                                   "function body(7): error #20: a: b\nfunction body(9): error: c"))
                  .message(),
              EndsWith("line 7 of function body: a: b"));
  EXPECT_THAT(compile_error(failed("text included by f:3:10: fatal error: x.h: missing")).message(),
              EndsWith("line 3 of text included by f: x.h: missing"));
}

TEST(Diagnostics, TellsTheMachinesFaultsFromThePrograms) {
  EXPECT_THAT(
      compile_error(failed("nvcc fatal   : Unsupported gpu architecture 'compute_61'")).hint(),
      HasSubstr("plcuda.cuda_home"));
  EXPECT_THAT(compile_error({{.signaled = true, .code = 9}, ""}).detail(), HasSubstr("signal 9"));
}

TEST(Diagnostics, KnowsAFullDiskWhateverTheToolSays) {
  constexpr uintmax_t plenty = uintmax_t{1} << 30;
  const auto verdict = [](const char* output, uintmax_t free_bytes) {
    return error_of([&] { blame_failed_write(failed(output), free_bytes); });
  };
  EXPECT_THAT(verdict("a.h:1:1: fatal error: when writing: No space left on device", plenty),
              HasSubstr("the disk is full"));
  EXPECT_THAT(
      verdict("<built-in>: fatal error: when writing output to a.ii: No such file or directory",
              plenty),
      HasSubstr("the disk is full"));
  EXPECT_THAT(verdict("nvcc fatal   : Failed to preprocess host compiler properties.", 4096),
              HasSubstr("the disk is full"));
  EXPECT_NO_THROW(blame_failed_write(failed("function body(9): error: c"), plenty));
  EXPECT_NO_THROW(blame_failed_write({{.signaled = false, .code = 0}, ""}, 0));
}

TEST(Diagnostics, BoundsTheDetail) {
  EXPECT_LT(compile_error(failed(std::string(1 << 20, 'x'))).detail().size(), 10'000);
}

TEST(Diagnostics, BoundsTheMessageWhateverALineDirectiveSays) {
  const std::string digits(5000, '1');
  for (const std::string& place : {"f" + digits + ":1", "f:" + digits}) {
    EXPECT_LT(compile_error(failed(place + ": error: no")).message().size(), 1000);
  }
}

TEST(Diagnostics, DoesNotTakeQuotedSourceForAFailedWrite) {
  const char* const output = "f:1:1: error: no\n    1 | EEXIT(\"No space left on device\")";
  EXPECT_NO_THROW(blame_failed_write(failed(output), 1 << 30));
}

TEST(Diagnostics, KnowsAFileThatHasReachedItsLimit) {
  const char* const output =
      "g++: internal compiler error: File size limit exceeded signal terminated program as";
  EXPECT_THAT(test::error_of([&] { blame_failed_write(failed(output), 1 << 30); }),
              testing::HasSubstr("it is too large"));
}

TEST(Dependencies, AreTheUnescapedPrerequisites) {
  EXPECT_THAT(
      parse_dependencies("f.o : f.cu \\\n  /a/b.h \\\n  include/c.h function\\ body /d\\ e.h"),
      ElementsAre("f.cu", "/a/b.h", "include/c.h", "function body", "/d e.h"));
}

ElfSymbol imported(std::string_view name) { return {name, "", false, false}; }
ElfSymbol variable(std::string_view name, std::string_view section) {
  return {name, section, true, true};
}

TEST(Traits, ToolchainVariablesAndConstantsAreNoState) {
  EXPECT_EQ(
      deduce_traits({variable("_ZZ21__device_stub__Z1kPfiPfiE8__handle", ".bss"),
                     variable("_ZL20__cudaFatCubinHandle", ".bss"),
                     variable("_ZTV4Mine", ".data.rel.ro"), imported("__cudaRegisterFatBinary"),
                     imported("cudaGetErrorString"), imported("cuserid")},
                    {variable("$str$1", ".nv.global.init")}),
      ModuleTraits{});
}

TEST(Traits, FindStaticsOnEitherSide) {
  EXPECT_TRUE(deduce_traits({variable("_ZZ4mainE1n", ".tbss")}, {}).has_statics);
  EXPECT_TRUE(deduce_traits({}, {variable("_ZZ1kvE1n", ".nv.global")}).has_statics);
}

TEST(Traits, OnlyKnownCallsAllowTheShortWait) {
  EXPECT_EQ(
      deduce_traits({imported("__cudaPushCallConfiguration"), imported("__wrap_cudaMalloc")}, {}),
      ModuleTraits{.uses_gpu = true});
  for (const char* name :
       {"cudaMemcpyAsync_ptsz", "cudaSomethingNew", "cublasSgemm_v2", "__wrap_pthread_create"}) {
    EXPECT_TRUE(deduce_traits({imported(name)}, {}).needs_full_waits) << name;
  }
  EXPECT_TRUE(deduce_traits({}, {imported("vprintf")}).needs_full_waits);
}

TEST(Traits, WhatCannotBeUndoneNeedsItsOwnProcess) {
  for (const char* name : {"chdir", "cudaDeviceSetLimit", "cuMemAlloc_v2"}) {
    EXPECT_TRUE(deduce_traits({imported(name)}, {}).needs_own_process) << name;
  }
  EXPECT_TRUE(deduce_traits({}, {imported("malloc")}).needs_own_process);
  EXPECT_FALSE(deduce_traits({imported("__wrap_malloc")}, {}).needs_own_process);
}

TEST(ElfSymbols, ReadsAProgramAndRefusesAPartOfOne) {
  const std::string file = read_file("/proc/self/exe");
  const std::vector<ElfSymbol> symbols = read_elf_symbols(file);
  const auto section_of = [&](std::string_view name) {
    const auto found =
        std::find_if(symbols.begin(), symbols.end(),
                     [name](const ElfSymbol& symbol) { return symbol.name == name; });
    return found != symbols.end() ? found->section : "missing";
  };
  EXPECT_EQ(section_of("main"), ".text");
  EXPECT_EQ(section_of("posix_spawn"), "");
  for (const size_t size : {size_t{0}, size_t{63}, file.size() / 2, file.size() - 1}) {
    EXPECT_THROW(read_elf_symbols(std::string_view(file).substr(0, size)), Error);
  }
}

}  // namespace
}  // namespace plcuda::compiler
