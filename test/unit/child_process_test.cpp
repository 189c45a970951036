#include "base/child_process.hpp"

#include <sys/wait.h>

#include "base/machine.hpp"
#include "support.hpp"

namespace plcuda {
namespace {

Command shell(const std::string& script) {
  return {.arguments = {"/bin/sh", "-c", script}, .environment = {"PATH=/usr/bin:/bin"}};
}

TEST(ChildProcess, ReportsOutputAndStatus) {
  test::PollingWaiter waiter;
  const CommandResult result = run_command(shell("echo out; echo err >&2; exit 3"), waiter);
  EXPECT_EQ(result.output, "out\nerr\n");
  EXPECT_EQ(result.status.describe(), "exited with status 3");
}

TEST(ChildProcess, InheritsNoOtherDescriptor) {
  test::PollingWaiter waiter;
  const UniqueFd inheritable(fcntl(STDERR_FILENO, F_DUPFD, 40));
  const Command check = shell(fmt::format("test ! -e /proc/self/fd/{}", inheritable.get()));
  EXPECT_TRUE(run_command(check, waiter).status.succeeded());
}

TEST(ChildProcess, NamesAProgramThatIsMissing) {
  test::PollingWaiter waiter;
  EXPECT_EQ(test::error_of([&] {
              run_command({{"/nowhere"}, {}}, waiter);
            }),
            "could not run \"/nowhere\": No such file or directory");
}

// The pipe ends only when the grandchild, which would sleep on, has gone too.
TEST(ChildProcess, ItsGroupDiesWithAnOwnerThatRunsNoDestructor) {
  Pipe output;
  const pid_t owner = fork();
  if (owner == 0) {
    const ChildProcess child(shell("sleep 30 & sleep 30"), output.writer.get());
    usleep(100'000);
    _exit(0);
  }
  output.writer.reset();
  waitpid(owner, nullptr, 0);
  pollfd end{.fd = output.reader.get(), .events = POLLIN, .revents = 0};
  ASSERT_EQ(poll(&end, 1, 15'000), 1);
  EXPECT_EQ(end.revents, POLLHUP);
}

TEST(ChildProcessDeathTest, AServiceEndsIfItsLifelineWasCutBeforeItWasArmed) {
  const auto start_service = [](bool is_cut) {
    closefrom(STDERR_FILENO + 1);
    int lifeline[2] = {};
    if (pipe(lifeline) == 0 && (is_cut || dup2(lifeline[1], 99) == 99)) {
      close(lifeline[1]);
      prepare_service_process();
      _exit(7);
    }
  };
  EXPECT_EXIT(start_service(true), testing::ExitedWithCode(EXIT_FAILURE), "");
  EXPECT_EXIT(start_service(false), testing::ExitedWithCode(7), "");
}

TEST(ChildProcess, KeepsOnlyTheStartOfACommandsOutput) {
  test::PollingWaiter waiter;
  for (const int bytes : {1 << 20, (1 << 20) + 1}) {
    const Command command = shell(fmt::format("head -c {} /dev/zero", bytes));
    EXPECT_EQ(run_command(command, waiter).output.size(), 1 << 20);
  }
}

// The files are sparse. The limit is set just after the command has started.
TEST(ChildProcess, BoundsTheFilesOfACommand) {
  test::PollingWaiter waiter;
  const ScratchDirectory directory = test::scratch_directory();
  const auto can_write = [&](int bytes) {
    Command command =
        shell(fmt::format("for i in $(seq 500); do [ $(ulimit -f) = unlimited ] || break; sleep "
                          "0.01; done; truncate -s {} f",
                          bytes));
    command.directory = directory.path();
    return run_command(command, waiter).status.succeeded();
  };
  EXPECT_TRUE(can_write(1 << 30));
  EXPECT_FALSE(can_write((1 << 30) + 1));
}

}  // namespace
}  // namespace plcuda
