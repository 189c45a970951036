// What compilers and linkers write: their messages, which quote the user's text, and make rules.
#include "base/text.hpp"
#include "compiler/dependencies.hpp"
#include "compiler/diagnostics.hpp"
#include "compiler/gpu_features.hpp"
#include "target.hpp"

namespace plcuda::fuzz {
namespace {

using namespace std::string_literals;

using namespace compiler;

void check_messages(std::string_view output) {
  const CommandResult result{{.code = 1}, std::string(output)};
  for (const Error& error : {compile_error(result), link_error(result)}) {
    expect(error.message().starts_with("could not compile") && !contains(error.message(), "\n"),
           "the message is one line");
    expect(error.message().size() < 700, "the message is short");
    expect(!error.detail().empty() && error.detail().size() < 8100, "the detail is bounded");
  }
  expect(count_errors(output) <= count_newlines(output) + 1, "a line has one error at most");
  expect(count_newlines(grave_warnings(output)) <= 10, "warnings are few");
}

void check_blame(std::string_view output) {
  const Tokens tokens("cublasSgemm(cudaGraphLaunch, x);");
  expect(accepts([&] { blame_gpu_name(tokens, output); }) ||
             contains_any(output, {"cublasSgemm", "cudaGraphLaunch"}),
         "a name is blamed only if the compiler gave it");
  expect(accepts([&] {
           blame_gpu_header(output);
           blame_gpu_symptom(output);
         }) ||
             contains(output, "rror: "),
         "nothing is blamed without an error");
}

// Each line is a path, escaped as g++ does it.
void check_rule(std::string_view input) {
  std::vector<std::string> paths;
  std::string rule = "function.o:";
  for (const std::string_view path : split(input, '\n')) {
    if (!path.empty() && path.find_first_of("\\\t\r\f\v") == std::string_view::npos) {
      paths.emplace_back(path);
      rule += " \\\n ";
      for (const char c : path) {
        rule.append(c == ' ' || c == '#' ? "\\" : c == '$' ? "$" : "") += c;
      }
    }
  }
  expect(parse_dependencies(rule) == paths, "a rule gives back its paths");
  for (const std::string& path : parse_dependencies(input)) {
    expect(!path.empty(), "no path is empty");
  }
}

void run(std::string_view input) {
  check_messages(input);
  check_blame(input);
  check_rule(input);
}

Seeds seeds() {
  return {
      "function body(3): error: identifier \"x\" is undefined\n1 error detected",
      "function body(2): warning #20011-D: calling a __host__ function\n"
      "function body:4:1: warning: no return statement [-Wreturn-type]\n"s,
      "In file included from /usr/include/cub/cub.cuh:7,\n      from function body:3:\n"
      "cccl/thrust/a.h:5:1: fatal error: cufft.h: No such file or directory\n"s,
      "function body:1:2: error: 'cudaGraphLaunch' was not declared in this scope\n",
      "ld: cannot find -lx\nf.o: undefined reference to `cublasSgemm'\nptxas fatal : no\n",
      "function.o: function.cu a\\ b.h \\\n c$$\\#.h\n",
      std::string(600, 'f') + ":1:1: error: " + std::string(400, 't'),
  };
}

const Target target("diagnostics", run, seeds);

}  // namespace
}  // namespace plcuda::fuzz
