#include "agent/remote_connection.hpp"

#include <charconv>
#include <thread>

#include "base/text.hpp"

namespace plcuda::agent {
namespace {

using namespace std::chrono_literals;
using channel::RemoteCall;

constexpr std::chrono::milliseconds for_ever{-1};

// Values must come back in forms that any server reads the same.
constexpr const char* session_settings =
    "SELECT pg_catalog.set_config(name, value, false) FROM (VALUES "
    "('DateStyle', 'ISO'), ('IntervalStyle', 'postgres'), ('extra_float_digits', '3'), "
    "('client_encoding', $1), ('client_connection_check_interval', '1s')) AS wanted (name, value) "
    "WHERE pg_catalog.current_setting(name, true) IS NOT NULL";

using OptionList = std::unique_ptr<PQconninfoOption, void (*)(PQconninfoOption*)>;

const PQconninfoOption* find_option(const OptionList& list, std::string_view name) {
  for (const PQconninfoOption* option = list.get(); option != nullptr && option->keyword != nullptr;
       ++option) {
    if (name == option->keyword) {
      return option;
    }
  }
  return nullptr;
}

PGconn* start_connecting(const RemoteCall::Login& login) {
  const OptionList known(PQconndefaults(), PQconninfoFree);
  std::vector<const char*> names;
  std::vector<const char*> values;
  for (const auto& [name, value] : login.options) {
    if (find_option(known, name) != nullptr) {
      names.push_back(name.c_str());
      values.push_back(value.c_str());
    }
  }
  names.insert(names.end(), {"fallback_application_name", "client_encoding", nullptr});
  values.insert(values.end(), {"plcuda", login.encoding.c_str(), nullptr});
  PGconn* const connection = PQconnectStartParams(names.data(), values.data(), 0);
  if (connection == nullptr) {
    throw std::bad_alloc();
  }
  return connection;
}

// libpq applies it only where it does the waiting itself.
std::chrono::milliseconds connect_timeout_of(PGconn* connection) {
  const OptionList options(PQconninfo(connection), PQconninfoFree);
  const PQconninfoOption* const option = find_option(options, "connect_timeout");
  const std::string_view text =
      trim(option != nullptr && option->val != nullptr ? option->val : "");
  int seconds = 0;
  std::from_chars(text.data(), text.data() + text.size(), seconds);
  return seconds > 0 ? std::chrono::seconds(std::min(seconds, 86400)) : for_ever;
}

SqlState state_from(std::string_view code) {
  SqlState state{};
  code.copy(state.data(), state.size() - 1);
  return state;
}

Error error_in(const PGresult* result) {
  const auto field = [result](int code) {
    const char* const text = PQresultErrorField(result, code);
    return std::string_view(text != nullptr ? text : "");
  };
  return Error(state_from(field(PG_DIAG_SQLSTATE)), "{}", field(PG_DIAG_MESSAGE_PRIMARY))
      .detail("{}", field(PG_DIAG_MESSAGE_DETAIL))
      .hint("{}", field(PG_DIAG_MESSAGE_HINT));
}

}  // namespace

RemoteConnection::RemoteConnection(RemoteCall::Login login, CancellableWaiter& waiter)
    : login_(std::move(login)), waiter_(&waiter) {
  connection_.reset(start_connecting(login_));
  PGconn* const connection = connection_.get();
  PQsetNoticeReceiver(
      connection,
      [](void* self, const PGresult* notice) {
        if (channel::OutputLines* const lines = static_cast<RemoteConnection*>(self)->notices_) {
          const char* const severity = PQresultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED);
          const bool is_warning = severity != nullptr && std::string_view(severity) == "WARNING";
          lines->add(channel::as_output(error_in(notice).message(), is_warning));
        }
      },
      this);
  // Only a verbose message has the SQLSTATE of a refusal.
  PQsetErrorVerbosity(connection, PQERRORS_VERBOSE);
  finish_connecting();
  PQsetErrorVerbosity(connection, PQERRORS_DEFAULT);
  if (login_.needs_password && PQconnectionUsedPassword(connection) == 0) {
    throw Error(sqlstate::prohibited_statement_attempted, "password is required")
        .detail("Server \"{}\" asked for none, and only a superuser may connect without.",
                login_.server)
        .hint(
            "Change how it authenticates, or have a superuser add password_required 'false' to the "
            "user mapping.");
  }
  PQsetnonblocking(connection, 1);
}

void RemoteConnection::fix_settings() { execute(session_settings, {{0, login_.encoding}}); }

void RemoteConnection::finish_connecting() {
  PGconn* const connection = connection_.get();
  const std::chrono::milliseconds timeout = connect_timeout_of(connection);
  for (auto status = PGRES_POLLING_WRITING; status != PGRES_POLLING_OK;
       status = PQconnectPoll(connection)) {
    if (status == PGRES_POLLING_FAILED || PQstatus(connection) == CONNECTION_BAD) {
      throw connection_error();
    }
    if (!waiter_->wait_for(PQsocket(connection), status == PGRES_POLLING_READING ? POLLIN : POLLOUT,
                           timeout)) {
      throw Error(sqlstate::unable_to_connect, "could not connect to server \"{}\"", login_.server)
          .detail("It did not answer within connect_timeout.");
    }
  }
}

Error RemoteConnection::connection_error() const {
  const std::string text = PQerrorMessage(connection_.get());
  SqlState state = PQconnectionNeedsPassword(connection_.get()) != 0 ? sqlstate::invalid_password
                                                                     : sqlstate::unable_to_connect;
  std::string_view detail = text;
  // "FATAL:  28P01: password authentication failed", and more lines.
  constexpr std::string_view before_code = ":  ";
  for (size_t at = 0; (at = text.find(before_code, at)) != std::string::npos;) {
    const std::string_view rest = std::string_view(text).substr(at += before_code.size());
    if (rest.size() > 7 && is_digit(rest[0]) && rest.substr(5, 2) == ": ") {
      state = state_from(rest);
      detail = rest.substr(7, rest.find('\n') - 7);
    }
  }
  return Error(state, "could not connect to server \"{}\"", login_.server)
      .detail("{}", trim(detail));
}

Error RemoteConnection::lost() const {
  return Error(sqlstate::connection_failure, "lost the connection to server \"{}\"", login_.server)
      .detail("{}", trim(PQerrorMessage(connection_.get())))
      .hint("The function may or may not have run.");
}

RemoteConnection::Result RemoteConnection::execute(
    const std::string& query, const std::vector<RemoteCall::Argument>& parameters,
    channel::OutputLines* notices) {
  std::vector<Oid> types;
  std::vector<const char*> values;
  for (const auto& [type, text] : parameters) {
    types.push_back(type);
    values.push_back(text ? text->c_str() : nullptr);
  }
  if (PQsendQueryParams(connection_.get(), query.c_str(), static_cast<int>(types.size()),
                        types.data(), values.data(), nullptr, nullptr, 0) == 0) {
    throw lost();
  }
  Result last(nullptr, PQclear);
  notices_ = notices;
  try {
    // The commit comes last, and can fail after the rows have come.
    while (Result result = await_result()) {
      last = std::move(result);
    }
  } catch (...) {
    notices_ = nullptr;
    cancel_query();
    throw;
  }
  notices_ = nullptr;
  if (!last || PQstatus(connection_.get()) != CONNECTION_OK) {
    throw lost();
  }
  if (PQresultStatus(last.get()) != PGRES_TUPLES_OK) {
    throw error_in(last.get());
  }
  return last;
}

RemoteConnection::Result RemoteConnection::await_result() {
  PGconn* const connection = connection_.get();
  for (int unsent = 0; (unsent = PQflush(connection)) != 0 || PQisBusy(connection) != 0;) {
    if (unsent < 0 || PQstatus(connection) != CONNECTION_OK) {
      throw lost();
    }
    waiter_->wait_for(PQsocket(connection), unsent != 0 ? POLLIN | POLLOUT : POLLIN, for_ever);
    if (PQconsumeInput(connection) == 0) {
      throw lost();
    }
  }
  return {PQgetResult(connection), PQclear};
}

// Sending that takes a connection of its own, which can hang.
void RemoteConnection::cancel_query() const {
  if (PQstatus(connection_.get()) == CONNECTION_OK) {
    std::thread([request =
                     std::shared_ptr<PGcancel>(PQgetCancel(connection_.get()), PQfreeCancel)] {
      char unwanted[256];
      PQcancel(request.get(), unwanted, sizeof unwanted);
    }).detach();
  }
}

// A server says nothing to an idle client, except that it is closing the connection.
bool RemoteConnection::is_ready() const {
  pollfd news{.fd = PQsocket(connection_.get()), .events = POLLIN, .revents = 0};
  return PQtransactionStatus(connection_.get()) == PQTRANS_IDLE && poll(&news, 1, 0) == 0;
}

}  // namespace plcuda::agent
