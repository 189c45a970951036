#include "language/body.hpp"

#include <set>
#include <utility>

#include "base/text.hpp"

namespace plcuda::language {
namespace {

// A line takes far more memory than its text, and a directive far more time.
constexpr size_t max_source_lines = 500'000;
constexpr size_t max_directive_bytes = size_t{64} << 10;

struct Directive {
  std::string_view name;  // Without "#plcuda_".
  std::string_view argument;
  Location location;

  template <class... Args>
  Error error(fmt::format_string<Args...> format, Args&&... args) const {
    return location.error(sqlstate::syntax_error, "#plcuda_{} {}", name,
                          fmt::format(format, std::forward<Args>(args)...));
  }

  void require_no_argument() const {
    if (!argument.empty()) {
      throw error("takes no argument").hint("Put \"{}\" on a line of its own.", argument);
    }
  }

  HelperName helper_name() const {
    if (argument.empty()) {
      throw error("needs the name of an SQL function");
    }
    return {std::string(argument), location};
  }
};

Directive split_directive(std::string_view text, Location location) {
  constexpr std::string_view prefix = "plcuda_";
  text.remove_prefix(text.find(prefix) + prefix.size());
  const size_t end = std::find_if_not(text.begin(), text.end(), is_word_character) - text.begin();
  return {text.substr(0, end), trim(text.substr(end)), std::move(location)};
}

Error unknown_directive(const Directive& directive) {
  if (starts_with_any(directive.name, {"prep", "main", "post", "num_threads", "shmem_", "working_",
                                       "results_", "kernel_", "cpu_fallback"})) {
    return directive.location
        .error(sqlstate::feature_not_supported,
               "#plcuda_{} belongs to the older PL/CUDA dialect, which is not supported",
               directive.name)
        .hint("Declare kernels after #plcuda_decl, and launch them after #plcuda_begin.");
  }
  return directive.location
      .error(sqlstate::syntax_error, "unknown directive #plcuda_{}", directive.name)
      .hint(
          "The directives are #plcuda_decl, #plcuda_begin, #plcuda_row, #plcuda_end, "
          "#plcuda_include, #plcuda_library, #plcuda_sanity_check, #plcuda_matrix_order, "
          "#plcuda_persistent, #plcuda_concurrent, #plcuda_specialize and #plcuda_option.");
}

// An origin becomes a string literal in the source and a file name in the compiler's output.
std::string origin_of_include(std::string name) {
  std::replace_if(
      name.begin(), name.end(), [](char c) { return !is_word_character(c); }, '_');
  return "text included by " + name;
}

class Parser {
 public:
  explicit Parser(const IncludeExpander& expand) : expand_(expand) {}

  Body parse(std::string_view text) {
    read(text, std::string(body_origin));
    close_block();
    if (body_.is_row && unfit_for_rows_) {
      throw Error(*unfit_for_rows_);
    }
    if (body_.entry.opening.line == 0 && !incomplete()) {
      throw Error(sqlstate::syntax_error, "function body has no #plcuda_begin")
          .hint("Put the host code between #plcuda_begin and #plcuda_end.");
    }
    return std::move(body_);
  }

 private:
  bool incomplete() const { return !body_.unexpanded_includes.empty(); }

  void admit_text(std::string_view text) {
    if ((bytes_read_ += text.size()) > max_source_bytes ||
        (lines_read_ += count_lines(text)) > max_source_lines) {
      throw Error(sqlstate::program_limit_exceeded, "PL/CUDA source is too long")
          .detail("A body and all that it includes may come to {} MB and {} lines.",
                  max_source_bytes >> 20, max_source_lines)
          .hint("Pass data as an argument, or put code in a header or library of your own.");
    }
  }

  // This also bounds the number of includes.
  void admit_directive(const Line& line) {
    if ((directive_bytes_ += trim(line.text).size()) > max_directive_bytes) {
      throw here_.error(sqlstate::program_limit_exceeded, "too many directives")
          .detail("Those of a body and all that it includes may come to {} kB.",
                  max_directive_bytes >> 10);
    }
  }

  void read(std::string_view text, const std::string& origin) {
    admit_text(text);
    int number = 0;
    for (Line& line : scan_lines(text, origin)) {
      here_ = {origin, ++number};
      if (line.is_directive) {
        admit_directive(line);
        obey(split_directive(line.text, here_), line);
      } else {
        add_line(std::move(line));
      }
    }
  }

  void add_line(Line line) {
    if (open_ != nullptr) {
      open_->lines.push_back({here_, std::move(line)});
    } else if (trim(line.code).empty()) {
      return;
    } else if (incomplete()) {
      body_.declarations.lines.push_back({here_, std::move(line)});
    } else {
      throw here_.error(sqlstate::syntax_error, "code outside a block")
          .hint("Put declarations after #plcuda_decl, and host code after #plcuda_begin.");
    }
  }

  void obey(const Directive& directive, const Line& line) {
    if (!unfit_for_rows_ && !is_one_of(directive.name, {"decl", "row", "end", "concurrent"})) {
      unfit_for_rows_ = directive.error("cannot be used with #plcuda_row");
    }
    if (directive.name == "decl") {
      open_block(body_.declarations, directive);
    } else if (directive.name == "begin" || directive.name == "row") {
      const bool was_row = std::exchange(body_.is_row, directive.name == "row");
      if (body_.entry.opening.line != 0 && was_row != body_.is_row) {
        throw Error(*unfit_for_rows_);
      }
      open_block(body_.entry, directive);
    } else if (directive.name == "end") {
      directive.require_no_argument();
      if (open_ == nullptr && !incomplete()) {
        throw directive.error("has no block to close");
      }
      close_block();
    } else if (directive.name == "include") {
      include(directive.helper_name(), line);
    } else if (directive.name == "library") {
      add_library(directive);
    } else if (directive.name == "sanity_check") {
      set_once(body_.sanity_check, directive.helper_name(), directive);
    } else if (directive.name == "matrix_order") {
      if (!is_one_of(directive.argument, {"row", "column"})) {
        throw directive.error(R"(takes "row" or "column")");
      }
      set_once(body_.matrix_order,
               directive.argument == "row" ? MatrixOrder::row : MatrixOrder::column, directive);
    } else if (directive.name == "persistent" || directive.name == "concurrent") {
      directive.require_no_argument();
      (directive.name == "persistent" ? body_.is_persistent : body_.is_concurrent) = true;
      if (body_.is_persistent && body_.is_concurrent) {
        throw here_
            .error(sqlstate::invalid_function_definition,
                   "a function cannot be both persistent and concurrent")
            .detail("A persistent function keeps state, and a concurrent one promises not to.");
      }
    } else if (directive.name == "specialize") {
      add_specialized(directive);
    } else if (directive.name == "option") {
      if (directive.argument.empty()) {
        throw directive.error("needs a compiler flag");
      }
      body_.options.add(directive.argument, here_);
    } else {
      throw unknown_directive(directive);
    }
  }

  template <class T>
  static void set_once(std::optional<T>& setting, T value, const Directive& directive) {
    if (setting) {
      throw directive.error("appears more than once");
    }
    setting = std::move(value);
  }

  void open_block(Block& block, const Directive& directive) {
    directive.require_no_argument();
    if (block.opening.line != 0) {
      throw directive.error("appears more than once")
          .detail("The first is at line {} of {}.", block.opening.line, block.opening.origin);
    }
    close_block();
    block.opening = here_;
    open_ = &block;
  }

  void close_block() {
    if (open_ != nullptr) {
      std::exchange(open_, nullptr)->closing = here_;
    }
  }

  void add_library(const Directive& directive) {
    const std::string_view name = directive.argument;
    if (name.empty() || name.size() > 200 || !is_word_character(name[0]) ||
        !std::all_of(name.begin(), name.end(), [](char c) {
          return is_word_character(c) || contains(".+-", {&c, 1});
        })) {
      throw directive.error("needs one library name")
          .hint("Write \"#plcuda_library cublas\" to link libcublas.so.");
    }
    // Its code would be part of the module, and its memory freed after every call.
    if (contains(name, "_static")) {
      throw directive.error("cannot link the static library \"{}\"", name)
          .hint("Name the shared one, without \"_static\".");
    }
    std::vector<std::string>& libraries = body_.libraries;
    if (std::find(libraries.begin(), libraries.end(), name) == libraries.end()) {
      libraries.emplace_back(name);
    }
  }

  void add_specialized(const Directive& directive) {
    using Part = SpecializedName::Part;
    const std::string list = std::string(directive.argument) + ",";
    for (const std::string_view item : split(list, ',')) {
      const std::string_view name = trim(item.substr(0, item.find('.')));
      const std::string_view member = trim(item.substr(std::min(item.find('.'), item.size())));
      if (name.empty() || !std::all_of(name.begin(), name.end(), is_word_character) ||
          !is_one_of(member, {"", ".width", ".height"})) {
        throw directive.error("needs the names of arguments, with commas between")
            .hint("Write \"#plcuda_specialize k, m.width\".");
      }
      const Part part = member.empty()       ? Part::value
                        : member == ".width" ? Part::width
                                             : Part::height;
      if (specialized_.emplace(name, part).second) {
        body_.specialized.push_back({std::string(name), part, here_});
      }
    }
  }

  void include(const HelperName& helper, const Line& line) {
    if (!expand_) {
      body_.unexpanded_includes.push_back(helper);
      add_line(line);
      return;
    }
    const Included included = expand_(helper);
    if (std::find(including_.begin(), including_.end(), included.function) != including_.end()) {
      throw helper.location.error(sqlstate::invalid_recursion,
                                  "#plcuda_include of {} forms a cycle", included.name);
    }
    if (including_.size() == max_include_depth) {
      throw helper.location.error(sqlstate::program_limit_exceeded,
                                  "#plcuda_include is nested more than {} deep", max_include_depth);
    }
    including_.push_back(included.function);
    read(included.text, origin_of_include(included.name));
    including_.pop_back();
  }

  const IncludeExpander& expand_;
  Body body_;
  Block* open_ = nullptr;
  Location here_;
  std::optional<Error> unfit_for_rows_;
  std::vector<uint32_t> including_;
  std::set<std::pair<std::string, SpecializedName::Part>> specialized_;
  size_t bytes_read_ = 0;
  size_t lines_read_ = 0;
  size_t directive_bytes_ = 0;
};

}  // namespace

bool Body::mentions(std::string_view part) const {
  const auto has_it = [part](const CodeLine& code) { return contains(code.line.code, part); };
  return std::any_of(declarations.lines.begin(), declarations.lines.end(), has_it) ||
         std::any_of(entry.lines.begin(), entry.lines.end(), has_it);
}

Body parse_body(std::string_view text, const IncludeExpander& expand) {
  return Parser(expand).parse(text);
}

}  // namespace plcuda::language
