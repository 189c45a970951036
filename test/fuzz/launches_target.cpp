// Preprocessed CUDA: its tokens, launches and declarations, and its translation for the CPU device.
#include "base/plain_waiter.hpp"
#include "base/text.hpp"
#include "compiler/cpu_translation.hpp"
#include "compiler/launch_syntax.hpp"
#include "compiler/name_clashes.hpp"
#include "target.hpp"

namespace plcuda::fuzz {
namespace {

using namespace std::string_literals;

using namespace compiler;

void check_tokens(const Tokens& tokens) {
  for (size_t index = 0, end = 0; index < tokens.size(); ++index) {
    expect(!tokens[index].empty() && tokens.offset(index) >= end, "tokens follow one another");
    end = tokens.offset(index) + tokens[index].size();
    const size_t partner = tokens.partner(index);
    expect(partner == Tokens::none || tokens.partner(partner) == index, "brackets come in pairs");
  }
  if (tokens.size() != 0) {
    expect(tokens.place(tokens.size() - 1).starts_with("line "), "a token has a place");
  }
}

void check_launches(const Tokens& tokens) {
  for (size_t index = 0; index < tokens.size(); ++index) {
    if (const std::optional<LaunchSyntax> launch = parse_launch(tokens, index)) {
      expect(launch->kernel < launch->opening && launch->opening + 3 <= launch->closing &&
                 tokens[launch->closing] == ">" && tokens[tokens.partner(launch->arguments)] == ")",
             "a launch has its parts in order");
    }
  }
}

void check_translation(std::string_view input, const Tokens& tokens) {
  PlainWaiter waiter;
  const std::string text = translate_for_cpu(input, waiter).text;
  expect(text == input || contains_any(input, {"<<", "__", "cudaLaunchKernel"}),
         "plain C++ stays as it is");
  // A string that spans lines takes them along when it is moved.
  for (size_t index = 0; index < tokens.size(); ++index) {
    if (contains(tokens[index], "\n")) {
      return;
    }
  }
  expect(count_newlines(text) == count_newlines(input), "translation keeps the lines");
}

void check_clashes(std::string_view input, const Tokens& tokens) {
  Program program;
  program.variables = {"k", "x"};
  for (const std::string_view name : clashing_variables(program, tokens)) {
    expect(contains(input, name), "only a name in the source can clash");
  }
}

void run(std::string_view input) {
  const Tokens tokens(input);
  check_tokens(tokens);
  accepts([&] { check_launches(tokens); });
  accepts([&] { check_translation(input, tokens); });
  accepts([&] { check_clashes(input, tokens); });
}

Seeds seeds() {
  return {
      "# 1 \"function body\"\nif (a) ::n::template k<1<<2, (3>4)><<<g, f<a<b>>>>>(x);",
      "s->t[i](j)<< <1,\n2>> >(); (*p)<<<1, 2>>>(); cudaLaunchKernel((const void*)k, 1);",
      "template <class T> __launch_bounds__(32) __global__ void k(T& __restrict__ a, T&... b) {\n"
      "  static __shared__ alignas(16) T s[4]; __func__; __activemask(); }"s,
      "namespace n { extern \"C\" __shared__ V<1, 2> a[], b[] __attribute__((aligned(8))); }",
      "__noinline__ void f() { extern __shared__ int s[]; R\"x(\n)x\"; '\\''; 1'000; }",
      "# 7 \"/usr/include/a.h\" 1 3\ninline namespace v { enum E : int { k }; int (*x)(); }\n"
      "# 2 \"function body\"\nusing namespace n; using n::k; S::S() : x(1) {} union { int k; };\n"
      "int y = k, z; void plcuda_main() { sizeof(k); x(); }"s,
  };
}

const Target target("launches", run, seeds);

}  // namespace
}  // namespace plcuda::fuzz
