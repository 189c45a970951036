#include "agent/remote_runner.hpp"

#include <charconv>

#include "base/text.hpp"

namespace plcuda::agent {
namespace {

using channel::RemoteCall;

constexpr const char* find_signature =
    "SELECT pg_catalog.format('%s.%I', pronamespace::pg_catalog.regnamespace, proname), "
    "proargtypes, provariadic FROM pg_catalog.pg_proc "
    "WHERE oid OPERATOR(pg_catalog.=) $1::pg_catalog.regprocedure";

uint32_t oid_in(std::string_view text) {
  uint32_t oid = 0;
  std::from_chars(text.data(), text.data() + text.size(), oid);
  return oid;
}

// Parameters of exactly its types then choose the function among those of its name.
void resolve_signature(RemoteConnection& connection, RemoteCall& call) {
  const RemoteConnection::Result found = connection.execute(find_signature, {{0, call.function}});
  if (PQntuples(found.get()) != 1) {
    throw Error(sqlstate::undefined_function, "function {} does not exist", call.function);
  }
  call.function = PQgetvalue(found.get(), 0, 0);
  const std::vector<std::string_view> types = split(PQgetvalue(found.get(), 0, 1), ' ');
  const uint32_t variadic = oid_in(PQgetvalue(found.get(), 0, 2));
  if (variadic == 0 && call.arguments.size() > types.size()) {
    throw Error(sqlstate::undefined_function, "function {} takes fewer than {} arguments",
                call.function, call.arguments.size());
  }
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    call.arguments[i].type = variadic != 0 && i + 1 >= types.size() ? variadic : oid_in(types[i]);
  }
}

std::string query_for(const RemoteCall& call) {
  std::string parameters;
  for (size_t i = 1; i <= call.arguments.size(); ++i) {
    add_item(parameters, fmt::format("${}", i));
  }
  return fmt::format("SELECT {}({})", call.function, parameters);
}

channel::FieldWriter rows_of(const PGresult* result) {
  channel::FieldWriter rows;
  for (int row = 0; row < PQntuples(result); ++row) {
    rows.add(PQgetisnull(result, row, 0) != 0
                 ? std::nullopt
                 : std::optional(
                       std::string_view(PQgetvalue(result, row, 0), PQgetlength(result, row, 0))));
  }
  return rows;
}

}  // namespace

void RemoteRunner::run(Job& job) {
  RemoteCall call = RemoteCall::decode(job.input());
  std::unique_ptr<RemoteConnection> connection = pool_.take(call.login, waiter_);
  channel::OutputLines notices([&job](std::string_view line) { job.add_output(line); });
  const auto finish = [&] {
    notices.end_call();
    pool_.give_back(std::move(connection));
  };
  try {
    connection->fix_settings();
    if (call.is_signature) {
      resolve_signature(*connection, call);
    }
    const channel::FieldWriter rows =
        rows_of(connection->execute(query_for(call), call.arguments, &notices).get());
    job.set_result(rows.bytes(), waiter_);
  } catch (...) {
    finish();
    throw;
  }
  finish();
}

}  // namespace plcuda::agent
