#include "agent/capture/request_frames.h"

#include <array>
#include <iterator>

#include "agent/capture/verdict_cache.h"
#include "agent/cpython/variables.h"

namespace frametap::capture {
namespace {

using enum Role;

constexpr Landmark kLandmarks[] = {
    // Applications and middleware, which are known by their arguments.
    {"", "", kWsgi, "environ"},
    {"", "", kWsgi, "env"},
    {"", "", kAsgi, "scope"},
    // Servers, which read a streamed response after the application has returned.
    {"/gunicorn/workers/", "handle_request", kWsgi, "environ"},
    {"/werkzeug/serving.py", "execute", kWsgi, "environ"},
    {"/wsgiref/handlers.py", "finish_response", kHolder, "self"},
    {"/gevent/pywsgi.py", "process_result", kHolder, "self"},

    {"/django/core/handlers/", "", kHolder, "request"},
    {"/django/core/handlers/asgi.py", "handle", kHolder, "request"},
    {"/flask/ctx.py", "wrapper", kHolder, "ctx", "request"},  // copy_current_request_context()
    {"/aiohttp/web_protocol.py", "_handle_request", kAiohttp, "request"},
    {"/celery/app/trace.py", "trace_task", kCelery, "task"},

    {"/concurrent/futures/thread.py", "run", kJob, "self", "future"},
    {"/anyio/_backends/_asyncio.py", "run", kJob, "future"},
    {"/anyio/_backends/_asyncio.py", "_run_job", kJob, "future"},
    {"/asgiref/sync.py", "main_wrap", kJob, "call_result"},

    // A new thread starts on its first job while submit() is still waiting for it to start.
    {"/concurrent/futures/thread.py", "submit", kWaiter, "f"},
    {"/concurrent/futures/_base.py", "result", kWaiter, "self"},
    {"/concurrent/futures/_base.py", "wait", kWaiter, "fs"},
    {"/concurrent/futures/_base.py", "as_completed", kWaiter, "fs"},
    {"/concurrent/futures/_base.py", "result_iterator", kWaiter, "fs"},
    {"/asgiref/sync.py", "__call__", kWaiter, "call_result"},

    {"/asyncio/base_events.py", "run_forever", kLoop},
    {"/asyncio/base_events.py", "_run_until_complete_cb", kStopLoop},
    {"/asyncio/tasks.py", "_done_callback", kRelay, "outer"},        // gather()
    {"/asyncio/tasks.py", "_inner_done_callback", kRelay, "outer"},  // shield()
    {"/asyncio/tasks.py", "_on_completion", kRelay, "waiter"},       // wait()
    {"/asyncio/tasks.py", "_release_waiter", kRelease},              // wait_for(), before 3.12
    {"/asyncio/futures.py", "_call_set_state", kRelay, "destination"},
    {"/asyncio/taskgroups.py", "_on_task_done", kGroup},
    {"/anyio/_backends/_asyncio.py", "task_done", kAnyioGroup, "self"},
};
constexpr size_t kKnownByArguments = 3;
constexpr uint8_t kNoLandmark = std::size(kLandmarks);

constinit VerdictCache<4096> verdicts;

uint8_t Judge(const PyCodeObject* code) {
  const auto takes = [code](std::string_view name) { return cpython::HasArgument(code, name); };
  std::array<char, 1024> buffer;
  const std::string_view file = cpython::StringText(code->co_filename, buffer).text;
  for (size_t i = kKnownByArguments; i < std::size(kLandmarks); ++i) {
    const Landmark& landmark = kLandmarks[i];
    const bool named = landmark.function.empty()
                           ? takes(landmark.variable)
                           : cpython::IsString(code->co_name, landmark.function);
    if (named && file.contains(landmark.file)) return i;
  }
  const bool wsgi = takes("start_response") || takes("_start_response");
  const bool asgi = takes("receive") && takes("send");
  for (size_t i = 0; i < kKnownByArguments; ++i) {
    if ((kLandmarks[i].role == kWsgi ? wsgi : asgi) && takes(kLandmarks[i].variable)) return i;
  }
  return kNoLandmark;
}

}  // namespace

const Landmark* LandmarkOf(const PyCodeObject* code) {
  // Other code can come to have this address, but not with the same name, file and line.
  const auto address = [](const void* object) { return reinterpret_cast<uintptr_t>(object); };
  const uint64_t mixed = (address(code) ^ address(code->co_name) << 13 ^
                          address(code->co_filename) << 26 ^ code->co_firstlineno) *
                         0x9E3779B97F4A7C15;
  const uint8_t verdict = verdicts.Get(mixed ^ mixed >> 32, [code] { return Judge(code); });
  return verdict == kNoLandmark ? nullptr : &kLandmarks[verdict];
}

Ref VariableNamed(const cpython::Frame* frame, std::string_view name) {
  const int count = cpython::VariableCount(cpython::CodeOf(frame));
  for (int i = 0; i < count; ++i) {
    const cpython::Variable variable = cpython::VariableOf(frame, i);
    if (variable.value != nullptr && cpython::IsString(variable.name, name)) return variable.Held();
  }
  return nullptr;
}

Ref SubjectOf(const cpython::Frame* frame, const Landmark& landmark) {
  Ref variable = VariableNamed(frame, landmark.variable);
  return landmark.attribute.empty() ? std::move(variable) : Attribute(variable, landmark.attribute);
}

}  // namespace frametap::capture
