#include "pg/messages.hpp"

#include <poll.h>

#include "channel/output_lines.hpp"
#include "pg/guard.hpp"
#include "pg/versions.hpp"

extern "C" {
#include <mb/pg_wchar.h>
}

namespace plcuda::pg {
namespace {

// Escapes now, since nothing may throw between the start of a report and its end.
auto fields_of(const Error& message) {
  return [state = message.state(), primary = escape_invalid(message.message()),
          detail = escape_invalid(message.detail()), hint = escape_invalid(message.hint())] {
    errcode(MAKE_SQLSTATE(state[0], state[1], state[2], state[3], state[4]));
    errmsg_internal("%s", primary.c_str());
    if (!detail.empty()) {
      errdetail_internal("%s", detail.c_str());
    }
    if (!hint.empty()) {
      errhint("%s", hint.c_str());
    }
  };
}

}  // namespace

std::string escape_invalid(std::string_view text) {
  std::string escaped;
  while (!text.empty()) {
    const int valid =
        pg_encoding_verifymbstr(GetDatabaseEncoding(), text.data(), static_cast<int>(text.size()));
    escaped += text.substr(0, valid);
    text.remove_prefix(valid);
    if (!text.empty()) {
      escaped += fmt::format("\\x{:02x}", static_cast<unsigned char>(text.front()));
      text.remove_prefix(1);
    }
  }
  return escaped;
}

void report(int level, const Error& message) {
  const auto add_fields = fields_of(message);
  call([&] { ereport(level, add_fields()); });
}

void refuse_input(FunctionCallInfo fcinfo, const Error& reason) {
  const auto add_fields = fields_of(reason);
  call([&] { raise_or_save(fcinfo->context, add_fields); });
}

void notice(std::string_view text) { report(NOTICE, Error(sqlstate::success, "{}", text)); }

void show_output(std::string_view line) {
  if (line.starts_with(channel::warning_mark)) {
    report(WARNING, Error(sqlstate::warning, "{}", line.substr(1)));
  } else {
    notice(line);
  }
}

// A Port starts with its socket. Its own header would need those of Kerberos.
bool client_is_behind() {
  pollfd room{.fd = MyProcPort != nullptr ? *reinterpret_cast<const pgsocket*>(MyProcPort) : -1,
              .events = POLLOUT,
              .revents = 0};
  return room.fd >= 0 && poll(&room, 1, 0) == 0;
}

}  // namespace plcuda::pg
