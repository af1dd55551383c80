#include <algorithm>
#include <climits>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "client/cli/process_end.h"
#include "client/cli/query.h"
#include "client/cli/snapshot_json.h"
#include "client/cli/snapshot_text.h"
#include "frametap/v1/crash_query.pb.h"

namespace frametap::cli {
namespace {

constexpr uint32_t kDefaultCrashes = 3;

// How much of a crash is printed.
struct Extent {
  int threads;
  int frames_with_locals;
  int values;
  int last_calls;
};
constexpr Extent kBrief = {.threads = 4, .frames_with_locals = 2, .values = 12, .last_calls = 8};
constexpr Extent kWhole = {INT_MAX, INT_MAX, INT_MAX, INT_MAX};

JsonObject ThreadJson(const v1::CrashThreadView& thread) {
  std::vector<JsonObject> last_calls;
  for (const v1::LastCallView& call : thread.last_calls()) {
    last_calls.emplace_back()
        .Add("function", call.function().name())
        .Add("file", call.function().file())
        .Add("line", call.function().first_line())
        .Add("age_ns", call.age_ns());
  }
  JsonObject row;
  row.Add("thread", thread.thread_id()).Add("faulted", thread.faulted());
  if (thread.stack_source() == v1::STACK_SOURCE_UNSPECIFIED) {
    row.AddJson("stack_source", "null");
  } else {
    row.Add("stack_source", EnumWord(v1::StackSource_Name(thread.stack_source()), "STACK_SOURCE_"));
  }
  return row.Add("stack", StackJson(thread.stack())).Add("last_calls", last_calls);
}

JsonObject JsonRow(const v1::CrashView& crash) {
  JsonObject row;
  AddProcess(crash.process(), row);
  row.Add("python", crash.process().python()).Add("unix_ns", crash.unix_ns());
  AddEnd(crash.end(), row);
  std::vector<JsonObject> threads;
  for (const v1::CrashThreadView& thread : crash.threads()) threads.push_back(ThreadJson(thread));
  std::vector<JsonObject> calls;
  for (const v1::SnapshotView& call : crash.calls_in_flight()) calls.push_back(SnapshotJson(call));
  return row.Add("threads", threads).Add("calls_in_flight", calls);
}

class CrashPrinter {
 public:
  explicit CrashPrinter(Extent extent) : extent_(extent) {}

  bool left_some_out() const { return left_some_out_; }

  void PrintCrash(const v1::CrashView& crash) {
    const std::string& detail = crash.end().detail();
    PrintLine(EndText(crash.end()) + (detail.empty() ? "" : " (" + detail + ")"));
    PrintLine(absl::StrCat("  ", TimeText(crash.unix_ns()), ", pid ", crash.process().pid(), " on ",
                           crash.process().host(), ", Python ", crash.process().python()));
    if (crash.threads().empty()) PrintLine("  no stack is known, and no call was recorded lately");
    const int threads = Shown(crash.threads_size(), extent_.threads);
    for (int index = 0; index < threads; ++index) PrintThread(crash.threads(index));
    PrintRest("  ", crash.threads_size() - threads, "thread", "threads");

    const int calls = Shown(crash.calls_in_flight_size(), extent_.threads);
    for (int index = 0; index < calls; ++index) {
      const v1::SnapshotView& call = crash.calls_in_flight(index);
      const int64_t age_ns = std::max<int64_t>(crash.unix_ns() - call.start_unix_ns(), 0);
      PrintLine(absl::StrCat("  probed call in flight in thread ", call.thread_id(), " for ",
                             DurationText(age_ns), ", with its values on entry:"));
      PrintLine("    " + FrameText(call.frame()));
      PrintSome(call.request(), "request");
      PrintSome(call.locals(), "locals");
    }
    PrintRest("  ", crash.calls_in_flight_size() - calls, "call in flight", "calls in flight");
    Print("\n");
  }

 private:
  int Shown(int count, int most) {
    left_some_out_ |= count > most;
    return std::min(count, most);
  }

  static void PrintRest(const char* indent, int count, const char* one, const char* many) {
    if (count > 0)
      PrintLine(absl::StrCat(indent, "<", count, " more ", count == 1 ? one : many, ">"));
  }

  void PrintSome(v1::ValueList list, const std::string& name) {
    const int shown = Shown(list.values_size(), extent_.values);
    const int rest = list.values_size() - shown;
    list.mutable_values()->DeleteSubrange(shown, rest);
    PrintValues(list, name, "      ");
    PrintRest("      ", rest, "value", "values");
  }

  void PrintThread(const v1::CrashThreadView& thread) {
    const std::string name = absl::StrCat("  thread ", thread.thread_id());
    if (!thread.stack().empty()) {
      const bool recorded = thread.stack_source() == v1::STACK_SOURCE_RECORDING;
      PrintLine(name + (thread.faulted() ? " got the signal" : " was") + " in" +
                (recorded ? " (as recorded):" : ":"));
      PrintStack(thread.stack());
    }
    if (thread.last_calls().empty()) return;
    PrintLine(name + (thread.stack().empty() ? " has no known stack; its" : ", its") +
              " last recorded calls:");
    const int shown = Shown(thread.last_calls_size(), extent_.last_calls);
    for (int index = 0; index < shown; ++index) {
      const v1::LastCallView& call = thread.last_calls(index);
      PrintLine(absl::StrFormat("    %8s before  %s", DurationText(call.age_ns()),
                                call.function().name()));
    }
  }

  void PrintStack(const google::protobuf::RepeatedPtrField<v1::Frame>& stack) {
    int with_locals = 0;
    int repeats = 0;
    std::string last;
    for (const v1::Frame& frame : stack) {
      with_locals += frame.has_locals() ? 1 : 0;
      const bool shows_locals =
          frame.has_locals() && Shown(with_locals, extent_.frames_with_locals) == with_locals;
      const std::string text = frame.line() == 0 ? frame.function().name() : FrameText(frame);
      if (std::exchange(last, text) == text && !shows_locals) {
        ++repeats;
        continue;
      }
      PrintRest("    ", std::exchange(repeats, 0), "of the same", "of the same");
      PrintLine("    " + text);
      if (shows_locals) PrintSome(frame.locals(), "locals");
    }
    PrintRest("    ", repeats, "of the same", "of the same");
  }

  const Extent extent_;
  bool left_some_out_ = false;
};

}  // namespace

absl::Status Crashes(const Arguments& arguments) {
  v1::ListCrashesRequest request;
  FRAMETAP_ASSIGN(*request.mutable_selection(), SelectionOf(arguments));
  request.set_limit(LimitOf(arguments, kDefaultCrashes));
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  FRAMETAP_ASSIGN(const v1::ListCrashesResponse response, client.ListCrashes(request));
  CrashPrinter printer(arguments.full ? kWhole : kBrief);
  for (const v1::CrashView& crash : response.crashes()) {
    arguments.json ? PrintRow(JsonRow(crash)) : printer.PrintCrash(crash);
  }
  if (response.crashes().empty()) NoteNothing(arguments, "crashes");
  if (printer.left_some_out()) Note(arguments, "--full shows every value, call and thread.");
  if (const uint64_t more = response.crash_count() - response.crashes_size(); more > 0) {
    Note(arguments, Counted(more, "earlier crash", "earlier crashes") + "; see --limit.");
  }
  NoteQuality(arguments, response.quality(), false);
  return absl::OkStatus();
}

}  // namespace frametap::cli
