#include "compiler/diagnostics.hpp"

#include <optional>

#include "base/text.hpp"

namespace plcuda::compiler {
namespace {

constexpr size_t most_detail = 8000;
constexpr size_t most_summary = 300;

struct Diagnostic {
  std::string_view file;
  std::string_view line;
  std::string_view text;

  std::string summary() const {
    return fmt::format("line {} of {}: {}", line, file.substr(0, most_summary),
                       text.substr(0, most_summary));
  }
};

bool is_number(std::string_view text) {
  return !text.empty() && text.size() <= 10 && std::all_of(text.begin(), text.end(), is_digit);
}

// nvcc writes "file(line): error: text", and g++ "file:line:column: error: text".
std::optional<Diagnostic> parse(std::string_view line,
                                std::initializer_list<std::string_view> kinds) {
  size_t marker = std::string_view::npos;
  for (const std::string_view kind : kinds) {
    marker = std::min(marker, line.find(kind));
  }
  const size_t text = line.find(": ", marker + 1);
  if (marker == std::string_view::npos || text == std::string_view::npos) {
    return std::nullopt;
  }
  const std::string_view place = line.substr(0, marker);
  const size_t end_of_file = place.ends_with(')') ? place.rfind('(') : place.find(':');
  std::string_view number = place.substr(end_of_file + 1);
  number = number.substr(0, number.find_first_of(":)"));
  if (!is_number(number)) {
    return std::nullopt;
  }
  return Diagnostic{place.substr(0, end_of_file), number, line.substr(text + 2)};
}

std::optional<Diagnostic> parse_error(std::string_view line) {
  return parse(line, {": error", ": fatal error", ": catastrophic error"});
}

// The rest of the first line that holds `marker`, from the marker on.
std::string_view find_phrase(std::string_view output, std::string_view marker) {
  output.remove_prefix(std::min(output.find(marker), output.size()));
  return output.substr(0, std::min(output.find('\n'), most_summary));
}

std::string detail_of(const CommandResult& result) {
  const std::string_view output = trim(result.output);
  if (output.empty()) {
    return fmt::format("The compiler {}.", result.status.describe());
  }
  return fmt::format("{}{}", output.substr(0, most_detail),
                     output.size() > most_detail ? "\n[...]" : "");
}

Error build_error(const CommandResult& result, SqlState state, std::string_view summary) {
  return Error(state, "could not compile PL/CUDA function{}{}", summary.empty() ? "" : ": ",
               summary)
      .detail("{}", detail_of(result));
}

std::string_view hint_for(std::string_view error) {
  if (contains(error, "calling a __device__ function")) {
    return "If a STATIC_INLINE or STATIC_FUNCTION helper is for the device only, declare it with "
           "DEVICE_INLINE or DEVICE_FUNCTION.";
  }
  if (error.starts_with("thrust/") && error.ends_with("No such file or directory")) {
    return "Thrust comes with the CUDA toolkit, and alone as libthrust-dev.";
  }
  if (contains_any(error, {"bypasses initialization", "jump to label"})) {
    return "Declare the variable before the goto, or put braces round its scope.";
  }
  return {};
}

// Indented lines are quoted from the source.
bool says_any(const CommandResult& result, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(split(result.output, '\n'), [&](std::string_view line) {
    return !line.starts_with(' ') && contains_any(line, phrases);
  });
}

// For a failure with no line: the machine's, or one at the end of the source or in ptxas.
Error unplaced_error(const CommandResult& result) {
  if (contains(result.output, "Unsupported gpu architecture")) {
    return build_error(result, sqlstate::object_not_in_prerequisite_state,
                       "the CUDA toolkit does not support this GPU")
        .hint("Set plcuda.cuda_home to a toolkit that does.");
  }
  if (contains(result.output, "'c++20' is not defined")) {
    return build_error(result, sqlstate::object_not_in_prerequisite_state,
                       "the CUDA toolkit is too old")
        .hint("Set plcuda.cuda_home to CUDA 12 or later.");
  }
  for (const std::string_view line : split(result.output, '\n')) {
    if (contains(line, "error") || contains(line, "fatal")) {
      return build_error(result, sqlstate::syntax_error, line.substr(0, most_summary));
    }
  }
  return build_error(result, sqlstate::syntax_error, "");
}

}  // namespace

size_t count_errors(std::string_view output) {
  const std::vector<std::string_view> lines = split(output, '\n');
  return std::count_if(lines.begin(), lines.end(),
                       [](std::string_view line) { return parse_error(line).has_value(); });
}

std::string grave_warnings(std::string_view output) {
  constexpr size_t most_warnings = 10;
  std::vector<std::string> seen;  // The host's pass and the device's say the same.
  std::string warnings;
  for (const std::string_view line : split(output, '\n')) {
    // A host function called from device code, which nvcc drops; and a missing return.
    const auto warning =
        line.ends_with("[-Wreturn-type]")
            ? parse(line, {": warning"})
            : parse(line, {": warning #20011", ": warning #20014", ": warning #940"});
    if (warning && seen.size() < most_warnings &&
        std::find(seen.begin(), seen.end(), warning->summary()) == seen.end()) {
      warnings += seen.emplace_back(warning->summary()) + "\n";
    }
  }
  return warnings;
}

// The tools cannot be relied on to say so. g++ names whatever error came last, nvcc may give no
// reason, and a stage can stumble over a file that the one before it left short.
void blame_failed_write(const CommandResult& result, uintmax_t free_bytes) {
  constexpr uintmax_t too_little_for_any_build = 256 << 10;
  if (result.status.succeeded()) {
    return;
  }
  if (says_any(result, {"File size limit exceeded", "File too large"})) {
    throw build_error(result, sqlstate::program_limit_exceeded, "it is too large")
        .hint("Allocate large arrays when it runs, or pass them as arguments.");
  }
  if (free_bytes < too_little_for_any_build ||
      says_any(result, {"No space left on device", "Disk quota exceeded",
                        "fatal error: when writing output to"})) {
    throw build_error(result, sqlstate::disk_full, "the disk is full");
  }
}

Error compile_error(const CommandResult& result) {
  for (const std::string_view line : split(result.output, '\n')) {
    if (const std::optional<Diagnostic> error = parse_error(line)) {
      return build_error(result, sqlstate::syntax_error, error->summary())
          .hint("{}", hint_for(error->text));
    }
  }
  return unplaced_error(result);
}

Error source_error(std::string_view place, std::string_view text) {
  return {sqlstate::syntax_error, "could not compile PL/CUDA function: {}: {}", place, text};
}

Error link_error(const CommandResult& result) {
  if (const auto phrase = find_phrase(result.output, "cannot find -l"); !phrase.empty()) {
    return build_error(result, sqlstate::undefined_file, phrase)
        .hint(
            "#plcuda_library takes the name of a library in plcuda.library_path, or in the toolkit "
            "that plcuda.cuda_home names, without \"lib\" and \".so\".");
  }
  if (const auto phrase = find_phrase(result.output, "undefined reference to"); !phrase.empty()) {
    return build_error(result, sqlstate::undefined_function, phrase)
        .hint("Define it, or name its library with #plcuda_library.");
  }
  return unplaced_error(result);
}

}  // namespace plcuda::compiler
