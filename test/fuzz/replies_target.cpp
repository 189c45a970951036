// All that a caller reads from a worker, whose function may have overwritten it. The input is
//
//   | a Scene | the Reply | the Failure's SQLSTATE | the function's output |
//
// and the output is repeated to fill the Failure's texts.
#include "base/memory_file.hpp"
#include "base/plain_waiter.hpp"
#include "base/text.hpp"
#include "channel/worker_channel.hpp"
#include "target.hpp"

namespace plcuda::fuzz {
namespace {

using namespace channel;

struct Scene {
  enum Flag : uint8_t { is_shared = 1, dies = 2, has_last_words = 4, has_accepted = 8 };

  uint8_t flags;
  uint8_t exit_code;
  uint8_t repeats;  // Of the output, so that a short input can pass the limits.
  uint8_t cut;      // Where a read ends.
};

constexpr size_t head_size = sizeof(Scene) + sizeof(Reply) + sizeof(SqlState);

std::vector<std::string> lines_of(std::string_view output, size_t cut, int repeats) {
  std::vector<std::string> lines;
  OutputLines splitter([&](std::string_view line) { lines.emplace_back(line); });
  for (int i = 0; i < repeats; ++i) {
    splitter.add(output.substr(0, cut));
    splitter.add(output.substr(std::min(cut, output.size())));
  }
  splitter.end_call();
  return lines;
}

void check_output(std::string_view output, Scene scene) {
  const int repeats = scene.repeats == UINT8_MAX ? UINT8_MAX : 1;
  std::vector<std::string> lines = lines_of(output, scene.cut, repeats);
  expect(lines == lines_of(output, 0, repeats), "lines do not depend on how they were read");
  if (!lines.empty() && lines.back().starts_with("output truncated")) {
    lines.pop_back();
  }
  size_t bytes = 0;
  for (const std::string& line : lines) {
    expect(!contains_any(line, {"\n", {"\0", 1}}), "a line can be a message");
    bytes += line.size();
  }
  expect(lines.size() <= OutputLines::max_lines && bytes <= OutputLines::max_bytes,
         "output is bounded");
}

void overwrite(ControlBlock& control, Scene scene, std::string_view input) {
  const std::string_view output = input.substr(head_size);
  input.remove_prefix(sizeof scene);
  input.copy(reinterpret_cast<char*>(&control.reply), sizeof(Reply));
  const std::span failure(reinterpret_cast<char*>(&control.failure), sizeof(Failure));
  for (size_t at = 0; !output.empty() && at < failure.size(); at += output.size()) {
    output.copy(&failure[at], failure.size() - at);
  }
  input.copy(control.failure.state.data(), sizeof(SqlState), sizeof(Reply));
  control.reply_number = (scene.flags & Scene::dies) != 0 ? 0 : 1;
  control.accepted_number = scene.flags & Scene::has_accepted ? 1 : 0;
  control.has_last_words = scene.flags & Scene::has_last_words;
}

void check_failure(const Error& error) {
  const SqlState state = error.state();
  expect(std::all_of(state.begin(), state.end() - 1, is_word_character) && state.back() == '\0',
         "a failure has an SQLSTATE");
  expect(error.message().size() <= sizeof Failure::message &&
             error.detail().size() <= sizeof Failure::detail &&
             error.hint().size() <= sizeof Failure::hint,
         "a failure's texts end with their fields");
}

void check_reply(std::string_view input, Scene scene) {
  UniqueFd memory = create_memory_file("fuzz", memory_file_size);
  SharedBuffer control(memory.get(), 0);
  overwrite(*reinterpret_cast<ControlBlock*>(control.allocate(sizeof(ControlBlock))), scene, input);

  dispatcher::WorkerKind kind{};
  kind.is_shared = (scene.flags & Scene::is_shared) != 0;
  PlainWaiter waiter;
  WorkerChannel channel(
      {std::move(memory), {}, {}}, kind,
      [scene] { return dispatcher::Ending{.status = {.code = scene.exit_code}}; }, waiter,
      [](std::string_view /*line*/) {});
  try {
    channel.begin_request();
    const Reply reply = channel.exchange();
    expect(reply.kind < Reply::Kind::doubtful, "only an answer is returned");
    expect(channel.usable() != reply.retiring, "a worker is kept unless it retires");
    expect(load<uint8_t>(bytes_of(reply.heeds_interrupts).data()) <= 1, "a bool is 0 or 1");
    if (reply.kind == Reply::Kind::value) {
      const Bytes result = channel.result_bytes(reply.word, max_value_size);
      expect(!result.empty() && result.size() <= max_value_size && result.back() == std::byte{0},
             "a result can be read to its end");
    }
  } catch (const Error& error) {
    check_failure(error);
  } catch (const CallLost&) {
    expect(kind.is_shared, "only the shared worker loses a call");
  }
}

void run(std::string_view input) {
  if (input.size() >= head_size) {
    const auto scene = load<Scene>(bytes_in(input).data());
    check_output(input.substr(head_size), scene);
    check_reply(input, scene);
  }
}

std::string seed(Scene scene, Reply::Kind kind, std::string_view output) {
  std::string reply(sizeof(Reply), '\0');
  reply[offsetof(Reply, kind)] = static_cast<char>(kind);
  reply[offsetof(Reply, word)] = 8;
  return text_of(bytes_of(scene)) + reply + text_of(bytes_of(sqlstate::assert_failure)) +
         std::string(output);
}

Seeds seeds() {
  return {seed({}, Reply::Kind::value, "one\ntwo\x01warning\nunfinished"),
          seed({0, 0, UINT8_MAX, 3}, Reply::Kind::null, "a\nb\x01\nc\x01\x01"),
          seed({Scene::is_shared, 0, 0, 0}, Reply::Kind::failure, "failed"),
          seed({Scene::dies | Scene::has_accepted, 1, 0, 0}, Reply::Kind::null, "")};
}

const Target target("replies", run, seeds);

}  // namespace
}  // namespace plcuda::fuzz
