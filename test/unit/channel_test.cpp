#include <cstring>

#include "base/memory_file.hpp"
#include "channel/argument_writer.hpp"
#include "channel/remote_call.hpp"
#include "channel/worker_channel.hpp"
#include "channel/worker_command.hpp"
#include "support.hpp"

namespace plcuda::channel {
namespace {

TEST(SharedBuffer, WastesAtMostAnEighth) {
  for (size_t size = 1 << 20; size < size_t{1} << 36; size = size * 7 / 5) {
    EXPECT_GE(SharedBuffer::capacity_for(size), size);
    EXPECT_LE(SharedBuffer::capacity_for(size), size + size / 8);
  }
}

TEST(SharedBuffer, KeepsItsStartThroughGrowthAndTrimming) {
  const UniqueFd file = create_memory_file("test", memory_file_size);
  SharedBuffer writer(file.get(), argument_buffer_offset);
  SharedBuffer reader(file.get(), argument_buffer_offset);
  const size_t large = 3 * SharedBuffer::small_size;
  writer.allocate(1)[0] = std::byte{1};
  writer.allocate(large)[large - 1] = std::byte{2};
  EXPECT_EQ(reader.map(large)[large - 1], std::byte{2});
  reader.trim();
  EXPECT_EQ(writer.data()[0], std::byte{1});
  EXPECT_EQ(writer.data()[large - 1], std::byte{0});
  EXPECT_NE(ftruncate(file.get(), 0), 0);
}

TEST(ArgumentWriter, AlignsEachPayload) {
  const UniqueFd file = create_memory_file("test", memory_file_size);
  SharedBuffer buffer(file.get(), argument_buffer_offset);
  test::PollingWaiter waiter;
  Request request{};
  ArgumentWriter writer(request, buffer, waiter);
  const std::byte bytes[300] = {};
  writer.add_unfilled(sizeof bytes, 24);
  writer.add_null();
  writer.add_copy(bytes);
  EXPECT_EQ(request.argument_count, 3);
  EXPECT_EQ(request.arguments[0].word, 256 - 24);
  EXPECT_EQ(request.arguments[2].word, 768);
  EXPECT_EQ(request.argument_bytes, 1068 + ArgumentWriter::zeros_after_value);
}

TEST(Failure, IsReadSafelyWhateverItHolds) {
  Failure failure{};
  std::memset(&failure, 'x', sizeof failure);
  const Error error = failure.load();
  EXPECT_EQ(error.state(), sqlstate::external_routine_exception);
  EXPECT_EQ(error.message().size(), sizeof failure.message);
}

TEST(WorkerCommand, IsRefusedByAnotherVersion) {
  Command command = worker_command("/worker", WorkerMode::probe, {"/libcudart.so", 3});
  EXPECT_EQ(WorkerArguments::parse(command.arguments).gpu.device_id, 3);
  command.arguments[1] = "0123456789abcdef";
  EXPECT_THROW(WorkerArguments::parse(command.arguments), Error);
}

TEST(WorkerChannel, ExplainsAWorkerThatCannotStart) {
  test::PollingWaiter waiter;
  Pipe output;
  write_all(output.writer.get(), "broken", "to a pipe");
  output.writer.reset();
  std::string shown;
  WorkerChannel channel(
      {create_memory_file("test", memory_file_size), {}, std::move(output.reader)}, {},
      [] { return dispatcher::Ending{.status = {.code = 1}}; }, waiter,
      [&](std::string_view line) { shown = line; });
  channel.begin_request();
  EXPECT_EQ(test::error_of([&] { channel.exchange(); }), "could not start the PL/CUDA worker");
  EXPECT_EQ(shown, "broken");
  EXPECT_FALSE(channel.usable());
}

TEST(Lease, IsNoUseToAFormerHolder) {
  using State = Lease::State;
  Lease lease{};
  lease.begin(1);
  EXPECT_FALSE(lease.change(1, State::idle, State::closed));
  EXPECT_TRUE(lease.change(1, State::in_use, State::idle));
  EXPECT_TRUE(lease.change(1, State::idle, State::closed));
  lease.begin(2);
  EXPECT_FALSE(lease.change(1, State::in_use, State::idle));
  EXPECT_TRUE(lease.change(2, State::in_use, State::idle));
  EXPECT_FALSE(lease.change(1, State::idle, State::in_use));
}

TEST(Statistics, CountsEachFunctionOfEachDatabase) {
  const auto statistics = std::make_unique<Statistics>();
  constexpr uint32_t functions = Statistics::most_functions / 4;
  CallTimes times;
  times.spent[1] = std::chrono::nanoseconds(5);
  const auto record_all = [&](uint32_t database, bool has_failed) {
    for (uint32_t function = 0; function < functions; ++function) {
      statistics->record(database, function, times, has_failed);
    }
  };
  record_all(1, false);
  record_all(2, false);
  statistics->reset(1);
  record_all(2, true);  // These find places that have come free before their own.
  EXPECT_TRUE(statistics->of_database(1).empty());
  const auto found = statistics->of_database(2);
  EXPECT_EQ(found.size(), functions);
  EXPECT_TRUE(std::all_of(found.begin(), found.end(), [](const auto& entry) {
    return entry.second.calls == 2 && entry.second.errors == 1 && entry.second.nanoseconds[1] == 10;
  }));
}

TEST(Failure, EndsItsSqlState) {
  Failure failure{};
  failure.state = {'5', '7', '0', '1', '4', 'x'};
  EXPECT_EQ(failure.load().state(), sqlstate::query_canceled);
}

TEST(WorkerChannel, TakesAnyByteButZeroAsAWishToRetire) {
  UniqueFd memory = create_memory_file("test", memory_file_size);
  SharedBuffer mapping(memory.get(), 0);
  auto& control = *reinterpret_cast<ControlBlock*>(mapping.allocate(sizeof(ControlBlock)));
  std::memset(&control.reply.retiring, 2, 1);
  control.reply_number = 1;
  test::PollingWaiter waiter;
  WorkerChannel channel({std::move(memory), {}, {}}, {}, nullptr, waiter, nullptr);
  channel.begin_request();
  const Reply reply = channel.exchange();
  EXPECT_EQ(bytes_of(reply.retiring)[0], std::byte{1});
  EXPECT_FALSE(channel.usable());
}

TEST(RemoteCall, TakesNoCountOnTrust) {
  FieldWriter fields;
  fields.add("server");
  fields.add_value(SIZE_MAX);
  EXPECT_THROW(RemoteCall::decode(fields.bytes()), Error);
}

TEST(Failure, KeepsTheStartOfALongText) {
  const std::string text(3000, 'x');
  Failure failure{};
  failure.store(Error(sqlstate::warning, "{}", text).detail("{}", text).hint("{}", text));
  const Error error = failure.load();
  EXPECT_EQ(error.message().size(), 2047);
  EXPECT_EQ(error.detail().size(), 1023);
  EXPECT_EQ(error.hint().size(), 511);
}

TEST(OutputLines, LeavesOutOnlyWhatIsPastALimit) {
  const auto last_line_of = [](const std::string& output) {
    std::string last;
    OutputLines lines([&last](std::string_view line) { last = line; });
    lines.add(output);
    lines.end_call();
    return last;
  };
  for (const std::string& full : {test::repeated("x\n", 1000), std::string(65534, '\t') + "\nx"}) {
    EXPECT_EQ(last_line_of(full), "x");
    EXPECT_EQ(last_line_of(full + "y"), "output truncated: 1 more bytes not shown");
  }
}

}  // namespace
}  // namespace plcuda::channel
