#include "compiler/cpu_translation.hpp"

#include <set>

#include "base/text.hpp"
#include "compiler/declarations.hpp"
#include "compiler/diagnostics.hpp"
#include "compiler/edits.hpp"
#include "compiler/launch_syntax.hpp"

namespace plcuda::compiler {
namespace {

constexpr size_t none = Tokens::none;

// The attribute is PLCUDA_CPU_PER_CORE.
constexpr std::string_view per_core = R"( __attribute__((abi_tag("per_core"))) thread_local )";

class Translator {
 public:
  explicit Translator(std::string_view text) : text_(text), tokens_(text), edits_(tokens_) {}

  Translation run(Waiter& waiter) {
    constexpr size_t tokens_between_checks = 256;
    bool uses_active_mask = false;
    for (size_t index = 0; index < tokens_.size(); ++index) {
      if (index % tokens_between_checks == 0) {
        waiter.check_for_interrupts();
      }
      uses_active_mask |= tokens_[index] == "__activemask" && tokens_.is_users(index);
      translate(index);
    }
    return {edits_.apply_to(text_), uses_active_mask};
  }

 private:
  void translate(size_t index) {
    const std::string_view token = tokens_[index];
    if (token == "{") {
      scopes_.push_back(index);
    } else if (token == "}" && scopes_.size() > 1) {
      scopes_.pop_back();
    } else if (const std::optional<LaunchSyntax> launch = parse_launch(tokens_, index)) {
      translate_launch(*launch);
    } else if (token == "__global__") {
      translate_kernel(index);
    } else if (token == "__shared__") {
      translate_shared(index);
    } else if (token == "__launch_bounds__" && tokens_[index + 1] == "(") {
      edits_.remove(index, tokens_.skip(index + 1));
    } else if (token == "__noinline__" && tokens_[index - 1] != "::" &&
               !is_one_of(tokens_[index + 1], {")", ","})) {
      // As a macro it would spoil the attribute of the same name.
      edits_.replace(index, "__attribute__((noinline))");
    } else if (is_one_of(token, {"__func__", "__FUNCTION__"}) && kernel_body_ < index &&
               index < tokens_.partner(kernel_body_)) {
      edits_.replace(index, "plcuda_kernel_name");
    } else if (token == "cudaLaunchKernel") {
      remove_cast_to_void(index + 2);
    }
  }

  void translate_launch(const LaunchSyntax& launch) {
    edits_.remove(launch.kernel, launch.opening + 3);
    edits_.replace(launch.opening, " (::plcuda::cpu::Launch(");
    edits_.remove(launch.closing, launch.arguments);
    edits_.replace(launch.closing, "), " + edits_.spell(launch.kernel, launch.opening));
    edits_.add_after(tokens_.partner(launch.arguments), ")");
  }

  void translate_kernel(size_t keyword) {
    edits_.replace(keyword, "");
    const size_t body = find_body(tokens_, keyword);
    if (body == none || body == kernel_body_) {
      return;
    }
    kernel_body_ = body;

    std::string bounds;
    std::string references;  // The closure would otherwise copy what they refer to.
    for (size_t index = start_of_specifiers(tokens_, keyword); index < body;
         index = tokens_.skip(index)) {
      if (tokens_[index] == "(" && tokens_[index - 1] == "__launch_bounds__") {
        bounds = edits_.spell(index + 1, tokens_.skip(index) - 1);
      } else if (opens_parameters(tokens_, index)) {
        for (const size_t name : reference_parameters(tokens_, index)) {
          references +=
              fmt::format(", &{}{}", tokens_[name], tokens_[name - 1] == "." ? "..." : "");
        }
      }
    }
    edits_.add_after(
        body, fmt::format(" struct plcuda_kernel; static constexpr auto& plcuda_kernel_name = "
                          "__func__; ::plcuda::cpu::enter_kernel<plcuda_kernel, "
                          "::plcuda::cpu::thread_bound({})>(plcuda_kernel_name, "
                          "[&] {{ return [={}]() mutable -> void {{ ",
                          bounds, references));
    edits_.add_before(tokens_.partner(body), " }; }); ");
  }

  // A block never leaves its core's thread, so what the thread has of its own, the block shares.
  void translate_shared(size_t keyword) {
    const size_t first = start_of_specifiers(tokens_, keyword);
    size_t end = first;
    size_t external = none;
    for (; !ends_declaration(tokens_, end); end = tokens_.skip(end)) {
      external = tokens_[end] == "extern" ? end : external;
    }
    if (tokens_[end] != ";") {
      throw source_error(tokens_.place(keyword), "expected \";\" after a __shared__ declaration");
    }
    // An extern can be declared again. What it becomes cannot.
    if (external != none && !externs_.emplace(scopes_.back(), edits_.spell(first, end)).second) {
      edits_.remove(first, end);
      return;
    }

    edits_.replace(keyword, "");
    size_t specifier = keyword + 1;  // nvcc lets alignas follow __shared__. It must come first.
    while (tokens_[specifier] == "alignas" && tokens_[specifier + 1] == "(") {
      specifier = tokens_.skip(specifier + 1);
    }
    edits_.add_after(specifier - 1, per_core);

    if (scopes_.back() == none || opens_namespace(tokens_, scopes_.back())) {
      edits_.add_before(first, " extern \"C++\" { ");  // C's names take no tag.
      edits_.add_after(end, " } ");
    }
    if (external != none) {
      edits_.remove(external, external + (tokens_[external + 1] == "\"C\"" ? 2 : 1));
      bind_to_dynamic_memory(first, end);
    } else if (scopes_.back() == kernel_body_ && kernel_body_ != none) {
      count_toward_limit(first, end);  // nvcc may find a deeper one to be dead.
    }
  }

  void count_toward_limit(size_t first, size_t end) {
    std::string members;
    for (size_t from = first, index = first; index <= end; index = tokens_.skip(index)) {
      if (index == end || is_one_of(tokens_[index], {"__shared__", "static"})) {
        members += edits_.spell(from, index);
        from = index + 1;
      }
    }
    edits_.add_after(end,
                     fmt::format(" {{ struct plcuda_variables {{ {}; }}; (void)&::plcuda::cpu::"
                                 "SharedDeclaration<plcuda_kernel, plcuda_variables>::count; }}",
                                 members));
  }

  // `T a[]` becomes `T (&a)[] = ...`.
  void bind_to_dynamic_memory(size_t first, size_t end) {
    for (size_t start = first; start < end;) {
      const size_t stop = end_of_declarator(tokens_, start);
      size_t name = stop - 1;
      while (is_one_of(tokens_[name], {"]", ")"}) && tokens_.partner(name) != none) {
        name = tokens_.partner(name) - 1;
        name -= is_one_of(tokens_[name], {"__attribute__", "alignas"}) ? 1 : 0;
      }
      if (!tokens_.is_word(name) || name < start) {
        throw source_error(tokens_.place(start),
                           "expected a name in an extern __shared__ declaration");
      }
      edits_.replace(name, fmt::format("(&{})", tokens_[name]));
      edits_.add_before(
          stop, fmt::format(" = ::plcuda::cpu::dynamic_shared<decltype({})>()", tokens_[name]));
      start = stop + 1;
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
  std::vector<size_t> scopes_{none};  // The open braces.
  size_t kernel_body_ = none;         // The brace of the latest.
  std::set<std::pair<size_t, std::string>> externs_;
};

}  // namespace

Translation translate_for_cpu(std::string_view preprocessed, Waiter& waiter) {
  return Translator(preprocessed).run(waiter);
}

}  // namespace plcuda::compiler
