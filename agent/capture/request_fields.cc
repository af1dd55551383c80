#include "agent/capture/request_fields.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <string_view>
#include <utility>

#include "agent/cpython/tasks.h"
#include "proto/model/ascii.h"

namespace frametap::capture {
namespace {

// The text of bytes, or of a string that stands for bytes as WSGI's do. Otherwise empty.
std::string_view Octets(PyObject* object) {
  if (object == nullptr) return {};
  if (PyBytes_Check(object)) return cpython::BytesText(object);
  if (!PyUnicode_Check(object) || PyUnicode_KIND(object) != PyUnicode_1BYTE_KIND) return {};
  return {static_cast<const char*>(PyUnicode_DATA(object)), cpython::StringLength(object)};
}

// Python has this error handler built in, so no exception object is made and no collection starts.
Ref Decode(std::string_view text) {
  const char* const start = text.data();
  return Ref(PyUnicode_DecodeUTF8(start, std::ssize(text), "replace"));
}

// A string that is not UTF-8 stays as it is: Django puts the decoded path back into the environ.
Ref DecodeOctets(Ref text) {
  if (!IsStr(text) || cpython::AsciiText(text.get())) return text;
  const std::string_view octets = Octets(text.get());
  Ref decoded = octets.empty() ? nullptr : Decode(octets);
  const bool valid = decoded && PyUnicode_FindChar(decoded.get(), 0xFFFD, 0, PY_SSIZE_T_MAX, 1) < 0;
  return valid ? std::move(decoded) : std::move(text);
}

// Either may be unknown; without `rest` the result is too.
Ref Join(const Ref& prefix, Ref rest) {
  if (!IsStr(prefix) || !IsStr(rest) || cpython::StringLength(prefix.get()) == 0) return rest;
  return Ref(PyUnicode_Concat(prefix.get(), rest.get()));
}

// Empty unless the header is valid by W3C Trace Context.
std::string_view TraceId(std::string_view traceparent) {
  constexpr std::string_view kForm = "xx-xxxxxxxxxxxxxxxxxxxxxxxxxxxxxxxx-xxxxxxxxxxxxxxxx-xx";
  const auto fits = [](char form, char c) {
    return form == '-' ? c == '-' : ascii::IsDigit(c) || (c >= 'a' && c <= 'f');
  };
  const std::string_view text = ascii::Trim(traceparent);
  if (!std::ranges::equal(kForm, text.substr(0, kForm.size()), fits)) return {};
  const bool extended = text.size() > kForm.size();
  if (text.starts_with("ff") ||
      (extended && (text.starts_with("00") || text[kForm.size()] != '-'))) {
    return {};
  }
  const auto is_zero = [](std::string_view id) { return id.find_first_not_of('0') == id.npos; };
  const std::string_view trace = text.substr(3, 32);
  return is_zero(trace) || is_zero(text.substr(36, 16)) ? "" : trace;
}

// Picks the ids out of a request's headers.
class Ids {
 public:
  void See(std::string_view name, PyObject* value) {
    const auto is = [name](std::string_view wanted) {
      return std::ranges::equal(name, wanted, [](char c, char lower) {
        return (c == '_' ? '-' : ascii::IsLetter(c) ? c | ('a' - 'A') : c) == lower;
      });
    };
    if (is("traceparent")) traceparent_ = traceparents_++ == 0 ? Hold(value) : nullptr;
    for (size_t i = 0; i < rank_; ++i) {
      if (!is(kRequestIds[i]) || Octets(value).empty()) continue;
      rank_ = i;
      request_id_ = Hold(value);
    }
  }

  void SeePairs(const Ref& headers) {
    ForEachMember(headers, [this](PyObject* header) {
      std::array<PyObject*, 2> pair{};
      size_t size = 0;
      ForEachMember(Hold(header), [&](PyObject* part) {
        pair[size++] = part;
        if (size == pair.size()) See(Octets(pair[0]), pair[1]);
        return size < pair.size();
      });
      return true;
    });
  }

  void SeeEnviron(PyObject* environ) {
    constexpr std::string_view kPrefix = "HTTP_";
    const cpython::ObjectLock lock(environ);
    if (!lock) return;
    cpython::ForEachEntry(cpython::DictEntries(environ), [&](PyObject* key, PyObject* value) {
      const std::string_view name = Octets(key);
      if (name.starts_with(kPrefix)) See(name.substr(kPrefix.size()), value);
      return true;
    });
  }

  void Fill(RequestFields& fields) {
    fields.request_id = !request_id_ || IsStr(request_id_) ? DecodeOctets(std::move(request_id_))
                                                           : Decode(Octets(request_id_.get()));
    const std::string_view trace_id = TraceId(Octets(traceparent_.get()));
    if (!trace_id.empty()) fields.trace_id = Decode(trace_id);
  }

 private:
  // The best first.
  static constexpr std::array<std::string_view, 4> kRequestIds = {
      "x-request-id", "request-id", "x-correlation-id", "correlation-id"};

  size_t rank_ = kRequestIds.size();
  Ref request_id_;
  int traceparents_ = 0;
  Ref traceparent_;
};

void ReadDjangoRoute(const Ref& request, RequestFields& fields) {
  const Ref match = Attribute(request, "resolver_match");
  Ref route = Attribute(match, "route");
  if (!IsStr(route)) return;
  const bool is_regex = Octets(route.get()).starts_with('^');
  fields.route = is_regex ? std::move(route) : Join(Decode("/"), std::move(route));
  fields.parameters = Attribute(match, "kwargs");
}

void ReadWsgi(const Ref& environ, const Ref& request, RequestFields& fields) {
  fields.method = Item(environ, "REQUEST_METHOD");
  fields.path = DecodeOctets(Join(Item(environ, "SCRIPT_NAME"), Item(environ, "PATH_INFO")));
  ReadDjangoRoute(request, fields);
  if (fields.route) return;
  const Ref flask = request ? Hold(request.get()) : Item(environ, "werkzeug.request");
  fields.route = Attribute(Attribute(flask, "url_rule"), "rule");
  fields.parameters = Attribute(flask, "view_args");
}

void ReadAsgi(const Ref& scope, const Ref& request, RequestFields& fields) {
  fields.method = Item(scope, "method");
  fields.path = Item(scope, "path");
  ReadDjangoRoute(request, fields);
  if (fields.route) return;
  fields.parameters = Item(scope, "path_params");
  Ref route = Item(scope, "route");
  if (!Attribute(route, "endpoint")) return;  // A mount has none.
  // FastAPI keeps a route's place among included routers apart from the route.
  Ref included = Item(Item(scope, "fastapi"), "effective_route_context");
  if (Attribute(included, "original_route") == route) route = std::move(included);
  fields.route = Attribute(route, "path");
  // Each mount on the way has added what it matched to `root_path`.
  const Ref base = Item(scope, "app_root_path");
  const Ref root = Item(scope, "root_path");
  if (!IsStr(base) || !IsStr(root)) return;
  const auto start = static_cast<Py_ssize_t>(cpython::StringLength(base.get()));
  const Ref mounts(PyUnicode_Substring(root.get(), start, PY_SSIZE_T_MAX));
  fields.route = Join(mounts, std::move(fields.route));
}

// The path of a request line's target, with its escapes undone as WSGI and ASGI servers do.
Ref PathOfTarget(const Ref& target) {
  if (!IsStr(target)) return nullptr;
  // aiohttp takes at most 8190 bytes unless told otherwise.
  std::array<char, 8192> buffer;
  const auto [whole_text, whole] = cpython::StringText(target.get(), buffer);
  std::string_view text = whole_text.substr(0, whole_text.find_first_of("?#"));
  if (text.size() > buffer.size() || (!whole && text.size() == whole_text.size())) return nullptr;
  if (const size_t scheme = text.find("://"); !text.starts_with('/') && scheme != text.npos) {
    text.remove_prefix(std::min(text.size(), text.find('/', scheme + 3)));
  }
  size_t size = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    uint8_t byte = 0;
    const bool escape =
        text[i] == '%' && i + 2 < text.size() &&
        std::from_chars(&text[i + 1], &text[i + 2] + 1, byte, 16).ptr > &text[i + 2];
    buffer[size++] = escape ? static_cast<char>(byte) : text[i];
    i += escape ? 2 : 0;
  }
  return Decode({buffer.data(), size});
}

// The message is a C object, or without aiohttp's extensions a named tuple.
Ref PartOfMessage(const Ref& message, const char* name) {
  if (!message || PyTuple_Check(message.get())) return Attribute(message, name);
  return cpython::NativeAttribute(message.get(), name);
}

void ReadAiohttp(const Ref& request, RequestFields& fields, Ids& ids) {
  const Ref message = Attribute(request, "_message");
  fields.method = PartOfMessage(message, "method");
  fields.path = PathOfTarget(PartOfMessage(message, "path"));
  ids.SeePairs(PartOfMessage(message, "raw_headers"));
  fields.parameters = Attribute(request, "_match_info");
  const Ref resource = Attribute(Attribute(fields.parameters, "_route"), "_resource");
  fields.route = Attribute(resource, "_formatter");
  if (!fields.route) fields.route = Attribute(resource, "_path");
}

void ReadCelery(const Ref& task, const Ref& request, RequestFields& fields, Ids& ids) {
  fields.task = Attribute(task, "name");
  if (!fields.task) fields.task = Hold(cpython::FindInClass(Py_TYPE(task.get()), "name"));
  fields.task_id = Attribute(request, "id");
  // A message's headers become attributes.
  if (const Ref header = Attribute(request, "traceparent")) ids.See("traceparent", header.get());
}

}  // namespace

RequestFields FieldsOf(const FoundRequest& request) {
  RequestFields fields;
  if (!request) return fields;
  Ids ids;
  if (request.role == Role::kWsgi) {
    ReadWsgi(request.subject, request.detail, fields);
    ids.SeeEnviron(request.subject.get());
  } else if (request.role == Role::kAsgi) {
    ReadAsgi(request.subject, request.detail, fields);
    ids.SeePairs(Item(request.subject, "headers"));
  } else if (request.role == Role::kAiohttp) {
    ReadAiohttp(request.subject, fields, ids);
  } else {
    ReadCelery(request.subject, request.detail, fields, ids);
  }
  ids.Fill(fields);
  return fields;
}

}  // namespace frametap::capture
