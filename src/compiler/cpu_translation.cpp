#include "compiler/cpu_translation.hpp"

#include "base/text.hpp"
#include "compiler/diagnostics.hpp"
#include "compiler/edits.hpp"
#include "compiler/gpu_features.hpp"
#include "compiler/launch_syntax.hpp"

namespace plcuda::compiler {
namespace {

constexpr size_t none = Tokens::none;

// The attribute is PLCUDA_CPU_PER_CORE.
constexpr std::string_view per_core = "__attribute__((abi_tag(\"per_core\"))) thread_local";

bool ends_declaration(std::string_view token) { return is_one_of(token, {";", ")", "]", "}", ""}); }

class Translator {
 public:
  explicit Translator(std::string_view text) : text_(text), tokens_(text), edits_(tokens_) {}

  std::string run() {
    for (size_t index = 0; index < tokens_.size(); ++index) {
      const std::string_view token = tokens_[index];
      if (const std::optional<LaunchSyntax> launch = parse_launch(tokens_, index)) {
        translate_launch(*launch);
        index += 2;
      } else if (token == "__global__" || token == "__device__") {
        translate_function(index);
      } else if (token == "__shared__") {
        translate_shared(index);
      } else if (token == "__launch_bounds__" && tokens_[index + 1] == "(") {
        edits_.remove(index, tokens_.skip(index + 1));
      } else if (token == "__noinline__" && tokens_[index - 1] != "::" &&
                 !is_one_of(tokens_[index + 1], {")", ","})) {
        edits_.replace(index,
                       "__attribute__((noinline))");  // As a macro it would spoil the attribute.
      } else if (is_one_of(token, {"asm", "__asm", "__asm__"}) && index < end_of_device_code_) {
        refuse_ptx(index);
      } else if (is_one_of(token, {"__func__", "__FUNCTION__"}) && index < end_of_kernel_) {
        edits_.replace(index, "plcuda_kernel_name");
      } else if (token == "cudaLaunchKernel") {
        remove_cast_to_void(index + 2);
      }
    }
    return edits_.apply_to(text_);
  }

 private:
  void translate_launch(const LaunchSyntax& launch) {
    edits_.remove(launch.kernel, launch.opening + 3);
    edits_.replace(launch.opening, " (::plcuda::cpu::Launch(");
    edits_.remove(launch.closing, launch.arguments);
    edits_.replace(launch.closing, "), " + edits_.spell(launch.kernel, launch.opening));
    edits_.add_after(tokens_.partner(launch.arguments), ")");
  }

  // Specifiers can come in any order, so some may precede the keyword at `index`.
  size_t start_of_specifiers(size_t index) const {
    for (;;) {
      if (tokens_[index - 1] == ")" && tokens_.partner(index - 1) != none &&
          is_one_of(tokens_[tokens_.partner(index - 1) - 1],
                    {"__attribute__", "alignas", "__launch_bounds__"})) {
        index = tokens_.partner(index - 1) - 1;
      } else if (tokens_.is_word(index - 1) || tokens_[index - 1] == "::" ||
                 (tokens_[index - 1] == "\"C\"" && tokens_[index - 2] == "extern")) {
        --index;
      } else {
        return index;
      }
    }
  }

  // The "{" of the function that is being declared at `index`, or `none`.
  size_t find_body(size_t index) const {
    bool past_parameters = tokens_[index - 1] == "]";  // A lambda needs none.
    for (; !ends_declaration(tokens_[index]); index = tokens_.skip(index)) {
      past_parameters |= tokens_[index] == "(" && is_parameter_list(index);
      // A brace after a member's name initialises it.
      const bool initialises =
          is_one_of(tokens_[index - 2], {":", ","}) && tokens_.is_word(index - 1);
      if (tokens_[index] == "{" && past_parameters && !initialises) {
        return tokens_.partner(index) != none ? index : none;
      }
    }
    return none;
  }

  bool is_parameter_list(size_t index) const {
    return !is_one_of(tokens_[index - 1], {"__attribute__", "__launch_bounds__", "alignas",
                                           "decltype", "noexcept", "requires", "sizeof"});
  }

  void translate_function(size_t keyword) {
    edits_.replace(keyword, "");
    const size_t body = find_body(keyword);
    if (body == none) {
      return;
    }
    const size_t end = tokens_.partner(body);
    end_of_device_code_ = std::max(end_of_device_code_, end);
    if (tokens_[keyword] != "__global__" || end == end_of_kernel_) {
      return;
    }
    end_of_kernel_ = end;

    std::string most_threads = "::plcuda::cpu::most_threads_in_block";
    std::string references;
    for (size_t index = start_of_specifiers(keyword); index < body; index = tokens_.skip(index)) {
      if (tokens_[index] == "(" && tokens_[index - 1] == "__launch_bounds__") {
        most_threads = edits_.spell(index + 1, end_of_item(index + 1));
      } else if (tokens_[index] == "(" && is_parameter_list(index)) {
        references += reference_captures(index);
      }
    }
    edits_.add_after(
        body, fmt::format(" struct plcuda_kernel; static constexpr auto& plcuda_kernel_name = "
                          "__func__; ::plcuda::cpu::enter_kernel<plcuda_kernel, ({})>("
                          "plcuda_kernel_name, [&] {{ return [={}]() mutable -> void {{ ",
                          most_threads, references));
    edits_.add_before(end, " }; }); ");
  }

  // The "," or closing token after the item of a list that starts at `index`.
  size_t end_of_item(size_t index) const {
    for (int angles = 0; !ends_declaration(tokens_[index]) && (tokens_[index] != "," || angles > 0);
         index = tokens_.skip(index)) {
      const bool opens_template =
          tokens_[index] == "<" && tokens_.is_word(index - 1) && tokens_[index + 1] != "<";
      angles += opens_template ? 1 : tokens_[index] == ">" && angles > 0 ? -1 : 0;
    }
    return index;
  }

  // A closure would otherwise copy what a reference parameter refers to.
  std::string reference_captures(size_t parameters) const {
    std::string captures;
    bool in_default_value = false;
    for (size_t index = parameters + 1; !ends_declaration(tokens_[index]);
         index = tokens_.skip(index)) {
      in_default_value = tokens_[index] == "=" || (in_default_value && tokens_[index] != ",");
      const size_t name = index + (tokens_[index + 1].starts_with("__restrict") ? 2 : 1);
      if (tokens_[index] == "&" && !in_default_value && tokens_.is_word(name) &&
          is_one_of(tokens_[name + 1], {",", ")", "="})) {
        captures += fmt::format(", &{}", tokens_[name]);
      }
    }
    return captures;
  }

  // A block never leaves its core's thread, so what the thread has of its own, the block shares.
  void translate_shared(size_t keyword) {
    const size_t first = start_of_specifiers(keyword);
    size_t end = first;
    size_t external = none;
    std::string as_members;
    for (; !ends_declaration(tokens_[end]); end = tokens_.skip(end)) {
      external = tokens_[end] == "extern" ? end : external;
      if (!is_one_of(tokens_[end], {"__shared__", "__device__", "static"})) {
        as_members += edits_.spell(end, tokens_.skip(end));
        // Two tokens that touch may be one operator.
        as_members.resize(as_members.size() -
                          (tokens_.touches_next(tokens_.skip(end) - 1) ? 1 : 0));
      }
    }
    if (tokens_[end] != ";") {
      throw source_error(tokens_.place(keyword), "expected \";\" after a __shared__ declaration");
    }
    edits_.replace(keyword, per_core);
    if (external != none) {
      edits_.remove(external, external + (tokens_[external + 1] == "\"C\"" ? 2 : 1));
      bind_to_dynamic_memory(first, end);
    } else if (keyword < end_of_kernel_) {
      edits_.add_after(end,
                       fmt::format(" {{ struct plcuda_variables {{ {}; }}; (void)&::plcuda::cpu::"
                                   "SharedDeclaration<plcuda_kernel, plcuda_variables>::count; }}",
                                   as_members));
    }
  }

  // `T a[]` becomes `T (&a)[] = ...`.
  void bind_to_dynamic_memory(size_t first, size_t end) {
    for (size_t item = first; item < end;) {
      const size_t end_of_declarator = end_of_item(item);
      size_t name = end_of_declarator - 1;
      for (; is_one_of(tokens_[name], {"]", ")"}) && tokens_.partner(name) != none;) {
        name = tokens_.partner(name) - 1;
        name -= is_one_of(tokens_[name], {"__attribute__", "alignas"}) ? 1 : 0;
      }
      if (!tokens_.is_word(name) || name < item) {
        throw source_error(tokens_.place(item),
                           "expected a name in an extern __shared__ declaration");
      }
      edits_.replace(name, fmt::format("(&{})", tokens_[name]));
      edits_.add_before(
          end_of_declarator,
          fmt::format(" = ::plcuda::cpu::dynamic_shared<decltype({})>()", tokens_[name]));
      item = end_of_declarator + 1;
    }
  }

  // An empty one only restrains the compiler, and does that here too. A library has many that
  // are never used.
  void refuse_ptx(size_t keyword) const {
    size_t index = keyword + 1;
    while (tokens_.is_word(index)) {
      ++index;
    }
    if (tokens_[index] == "(" && tokens_[index + 1] != "\"\"" && tokens_.is_users(keyword)) {
      throw NeedsGpu("inline PTX", tokens_.place(keyword));
    }
  }

  void remove_cast_to_void(size_t index) {
    const size_t end = tokens_.partner(index);
    if (tokens_[index - 1] == "(" && tokens_[index] == "(" && end != none && end - index <= 4 &&
        tokens_[end - 1] == "*" && contains(edits_.spell(index, end), "void")) {
      edits_.remove(index, end + 1);
    }
  }

  std::string_view text_;
  Tokens tokens_;
  Edits edits_;
  size_t end_of_device_code_ = 0;
  size_t end_of_kernel_ = 0;
};

}  // namespace

std::string translate_for_cpu(std::string_view preprocessed) {
  return Translator(preprocessed).run();
}

}  // namespace plcuda::compiler
