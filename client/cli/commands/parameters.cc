#include "client/cli/commands/parameters.h"

#include "proto/model/option_table.h"

namespace frametap::cli {

Parameters Connection(Arguments& to) {
  constexpr const char* kHeading = "Connection (also FRAMETAP_* variables and frametap.toml)";
  Parameters parameters = {{.name = "--config",
                            .type = "FILE",
                            .field = &to.config,
                            .help = "Read options from FILE, not ./frametap.toml",
                            .heading = kHeading}};
  for (const char* name : {"collector", "token_file", "tls_ca", "tls_cert", "tls_key"}) {
    const OptionSpec& spec = *FindOption(name);
    parameters.push_back({.name = spec.Flag(),
                          .type = std::string(spec.rule.placeholder),
                          .field = &to.connection[name],
                          .help = std::string(spec.doc),
                          .heading = kHeading});
  }
  return parameters;
}

Parameters Query(Arguments& to) {
  return Parameters{{"--json", "", &to.json, "Print one JSON object a line; notes go to stderr"}} +
         Connection(to);
}

Parameters Range(Arguments& to) {
  return {{"--since", "TIME", &to.since, "Such as 15m or '2027-01-02 15:04'. Default: 1h"},
          {"--until", "TIME", &to.until, "In the same form. Default: no end"}};
}

Parameters Selecting(Arguments& to, const char* limit_help) {
  return Range(to) + Parameters{Label(to), {"--limit", "N", &to.limit, limit_help}};
}

Parameter Service(Arguments& to) {
  return Parameter{"SERVICE", "", &to.service, "A name from `frametap ps`"}.Required();
}

Parameter AnyService(Arguments& to) { return {"SERVICE", "", &to.service, "Only this service"}; }

Parameter Label(Arguments& to) {
  return {"--label", "KEY=VALUE", &to.labels, "Only processes with it. May be repeated"};
}

Parameter Condition(Arguments& to, const char* flag) {
  return {flag, "EXPR", &to.condition,
          "Only calls for which this holds, such as 'len(order.items) > 3 and @return < 0'"};
}

Parameter Capture(Arguments& to) {
  return {"--capture", "PATH", &to.capture,
          "Capture a value however deep it lies, such as order.customer.plan. May be repeated"};
}

Parameter Output(Arguments& to, const std::string& help) {
  return {"-o,--output", "FILE", &to.output, help + "; - is stdout"};
}

}  // namespace frametap::cli
