#include <gtest/gtest.h>

#include <random>

#include "base/text.hpp"
#include "compiler/cpu_translation.hpp"
#include "compiler/gpu_features.hpp"
#include "support.hpp"

namespace plcuda::compiler {
namespace {

using test::error_of;
using testing::HasSubstr;

std::string translate(std::string_view source) {
  test::PollingWaiter waiter;
  return translate_for_cpu(source, waiter).text;
}

// Without white space, and with L for the launch's class.
std::string translated(std::string_view source) {
  constexpr std::string_view launch = "::plcuda::cpu::Launch";
  std::string text = translate(source);
  std::erase_if(text, [](char c) { return c == ' ' || c == '\n'; });
  for (size_t at = 0; (at = text.find(launch)) != std::string::npos;) {
    text.replace(at, launch.size(), "L");
  }
  return text;
}

TEST(Translation, FindsWhereTheKernelStarts) {
  const std::pair<const char*, const char*> cases[] = {
      {"k<<<1,2>>>(x);", "(L(1,2),k(x));"},
      {"return a::b<c<d>>::template k<1<<2,(3>4),5>=6><<<1,2>>>();",
       "return(L(1,2),a::b<c<d>>::templatek<1<<2,(3>4),5>=6>());"},
      {"if (a) ::k<<<1,2>>>(); else ::k<<<3,4>>>();", "if(a)(L(1,2),::k());else(L(3,4),::k());"},
      {"for (;;) (*p)<<<1,2>>>();", "for(;;)(L(1,2),(*p)());"},
      {"if constexpr (a) (p)<<<1,2>>>();", "ifconstexpr(a)(L(1,2),(p)());"},
      {"case 1: s->t.pick<T>(i)[j]<<<1,2>>>();", "case1:(L(1,2),s->t.pick<T>(i)[j]());"},
      {"a < b ? j<<<1,2>>>() : k<<<3,4>>>();", "a<b?(L(1,2),j()):(L(3,4),k());"},
      {"{ } (void)k<<<1,2>>>();", "{}(void)(L(1,2),k());"},
  };
  for (const auto& [source, expected] : cases) {
    EXPECT_EQ(translated(source), expected);
  }
}

TEST(Translation, FindsWhereTheConfigurationEnds) {
  EXPECT_EQ(translated("k<<<n>>1,f<a<b<c>>>(),v<d>>>>(x);"), "(L(n>>1,f<a<b<c>>>(),v<d>),k(x));");
  EXPECT_EQ(translated("k << <1, 2 >> > (x);"), "(L(1,2),k(x));");
  EXPECT_EQ(translated("j<<<1,2>>>((k<<<3,4>>>(),5));"), "(L(1,2),j(((L(3,4),k()),5)));");
}

TEST(Translation, LeavesAloneWhatOnlyLooksLikeCuda) {
  for (const char* source :
       {"operator<<<T>(a, b);", R"(s = "k<<<1,2>>>() \" __global__";)",
        "s = R\"x(\n)\" k<<<\n# 1 \"a\")x\"; c = '\"'; n = 1'000; my__shared__;",
        "__attribute__((__noinline__, cold)) void f() { asm(\"nop\"); }"}) {
    EXPECT_EQ(translate(source), source);
  }
}

TEST(Translation, KeepsEveryLineWhereItWas) {
  const std::string text = translate(
      "__global__\nvoid\n__launch_bounds__(\n32)\nk()\n{\nextern\n__shared__ int\ns[];\nfirst;\n}\n"
      "a::\nk\n<<<1,\n# 7 \"x\"\n2>>>\n(second);");
  const std::vector<std::string_view> lines = split(text, '\n');
  ASSERT_EQ(lines.size(), 17);
  EXPECT_EQ(lines[9], "first;");
  EXPECT_EQ(lines[14], "# 7 \"x\"");
  EXPECT_EQ(lines[16], "(second));");
}

TEST(Translation, FindsLaunchBoundsAmongTheSpecifiers) {
  EXPECT_THAT(translated("__launch_bounds__(F<1, 2>::n, 4) static __global__ void k() {}"),
              HasSubstr("thread_bound(F<1,2>::n,4)>"));
  EXPECT_EQ(translated("__global__ void __launch_bounds__(8) k(int = 1);"), "voidk(int=1);");
}

TEST(Translation, NamesTheLineOfAMistake) {
  const auto error = [](const char* line) {
    return error_of([&] { translate(fmt::format("# 4 \"body\"\n\n{}", line)); });
  };
  EXPECT_THAT(error("; <<<1,2>>>();"), HasSubstr("line 5 of body: expected a kernel"));
  EXPECT_THAT(error("k<<<1,2>>>;"), HasSubstr("line 5 of body: expected \">>>\""));
  EXPECT_THAT(error("{ __shared__ int a }"), HasSubstr("line 5 of body: expected \";\""));
}

TEST(Translation, AnyJumbleOfTokensGivesTextOrAnError) {
  const std::vector<std::string_view> pieces = split(
      "<<< >>> < > ( ) [ ] { } ; , :: -> . & = k extern __shared__ __global__ alignas namespace if "
      "__launch_bounds__ __attribute__ template cudaLaunchKernel void * \" ' R\"( \n# \\ 1 \"C\"",
      ' ');
  std::mt19937 random(1);
  int translations = 0;
  for (int trial = 0; trial < 50'000; ++trial) {
    std::string source;
    for (size_t length = random() % 14; length > 0; --length) {
      source.append(pieces[random() % pieces.size()]).append(random() % 4 != 0 ? " " : "");
    }
    translations += error_of([&] { translate(source); }) == "no error" ? 1 : 0;
  }
  EXPECT_GT(translations, 10'000);
  EXPECT_LT(translations, 50'000);
}

TEST(GpuFeatures, TheHeaderThatTheProgramAskedForIsBlamed) {
  const auto blame = [](const char* output) { return error_of([&] { blame_gpu_header(output); }); };
  EXPECT_THAT(blame("function body:3:10: fatal error: cufft.h: No such file or directory\n"),
              HasSubstr("cuFFT"));
  EXPECT_THAT(blame("In file included from /usr/include/cublas_api.h:7,\n"
                    "                 from /usr/include/cusolverDn.h:9,\n"
                    "                 from function body:3:\n"
                    "/usr/include/driver_types.h:5:1: error: redefinition\n"),
              HasSubstr("cuSOLVER"));
  EXPECT_EQ(blame("In file included from cccl/thrust/sort.h:1,\n"
                  "                 from function body:3:\n"
                  "cccl/cub/config.cuh:5:1: error: no match\n"),
            "no error");
  EXPECT_EQ(blame("function body:3:10: fatal error: cube.h: No such file or directory\n"),
            "no error");
}

TEST(GpuFeatures, OnlyTheUsersOwnUnknownNamesAreBlamed) {
  const auto blame = [](const char* source, const char* unknown) {
    const std::string output = fmt::format("x:1:1: error: '{}' was not declared", unknown);
    return error_of([&] { blame_gpu_name(Tokens(source), output); });
  };
  EXPECT_THAT(blame("x = cudaGraphLaunch(g);", "cudaGraphLaunch"), HasSubstr("CUDA graphs"));
  EXPECT_EQ(blame("# 1 \"/usr/include/x.h\" 1 3\ncudaGraphLaunch();", "cudaGraphLaunch"),
            "no error");
  EXPECT_EQ(blame("int cudaGraphs = cudaMaloc();", "cudaMaloc"), "no error");
}

TEST(Translation, CanBeCancelled) {
  test::CancellingWaiter waiter(3);
  EXPECT_THROW(translate_for_cpu(std::string(10'000, ';'), waiter), test::Cancelled);
}

TEST(Translation, RefusesWhatWouldTakeQuadraticTimeOrMemory) {
  using test::repeated;
  const auto nested = [](size_t depth, const std::string& kernel) {
    return repeated("(", depth) + kernel + repeated("<<<1,2>>>())", depth);
  };
  for (const std::string& source :
       {repeated("__global__ ", 5000), repeated("__shared__ ", 5000) + ";", nested(5000, "k"),
        nested(100, std::string(1 << 20, 'k'))}) {
    EXPECT_EQ(error_of([&] { translate(source); }), "PL/CUDA function is too complex");
  }
  for (const std::string& source :
       {repeated("__global__ void k(int& a) { __shared__ int s; k<<<1,2>>>(a); }", 20'000),
        nested(20, "k")}) {
    EXPECT_EQ(error_of([&] { translate(source); }), "no error");
  }
}

TEST(GpuFeatures, TheOutputIsReadOnceForAllNames) {
  const std::string source = test::repeated("cublasX ", 200'000) + "cufftPlan1d";
  const std::string output =
      test::repeated("'y' is ", 140'000) + "undefined reference to `cufftPlan1d'";
  EXPECT_THAT(error_of([&] { blame_gpu_name(Tokens(source), output); }), HasSubstr("cuFFT"));
}

}  // namespace
}  // namespace plcuda::compiler
