// Trace events at eight bytes each. It keeps code objects alive, and no other object.
// Needs the GIL; on a free-threaded build, its user excludes other threads. May throw bad_alloc.
#pragma once

#include "agent/cpython/python.h"

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace frametap::hook {

enum class EventKind : uint8_t {
  kCall = PyTrace_CALL,
  kException = PyTrace_EXCEPTION,
  kLine = PyTrace_LINE,
  kReturn = PyTrace_RETURN,
  kCCall = PyTrace_C_CALL,
  kCException = PyTrace_C_EXCEPTION,
  kCReturn = PyTrace_C_RETURN,
};

inline bool IsCEvent(EventKind kind) { return kind >= EventKind::kCCall; }

// What many events have in common. It stays where it is for as long as the log lives.
class Subject {
 public:
  Subject(uint32_t index, PyCodeObject* code, const char* detail);

  uint32_t index() const { return index_; }
  PyCodeObject* code() const { return reinterpret_cast<PyCodeObject*>(code_.get()); }
  // The name of the C function or of the exception's type; else empty.
  const std::string& detail() const { return detail_; }

  // For an offset in bytes; -1 if it has no line. CPython's own search is linear.
  int LineAt(int offset);

 private:
  uint32_t index_;
  cpython::Ref code_;
  std::string detail_;
  std::vector<int> lines_;
};

struct Event {
  uint32_t subject : 29;
  EventKind kind : 3;
  int32_t line;
};
static_assert(sizeof(Event) == 8);

class EventLog {
 public:
  // `detail` may be null. It is copied.
  Subject& SubjectFor(PyCodeObject* code, const char* detail) {
    const Key key = {code, detail};
    const auto hash = (reinterpret_cast<uintptr_t>(code) ^ reinterpret_cast<uintptr_t>(detail)) *
                      uint64_t{0x9e3779b97f4a7c15};
    Recent& recent = recent_[hash >> (64 - kRecentBits)];
    if (recent.key != key || !IsStill(*recent.subject, detail)) recent = {key, &Find(code, detail)};
    return *recent.subject;
  }

  const Subject& SubjectOf(Event event) const { return subjects_[event.subject]; }

  void Append(Event event) {
    events_.push_back(event);
    ++size_;
  }
  size_t size() const { return size_; }
  Event operator[](size_t index) const { return events_[index]; }

 private:
  using Key = std::pair<const void*, const void*>;
  struct Recent {
    Key key;
    Subject* subject;
  };
  static constexpr int kRecentBits = 9;

  // A name's address can pass to another name.
  static bool IsStill(const Subject& subject, const char* detail) {
    return detail == nullptr || subject.detail() == detail;
  }

  Subject& Find(PyCodeObject* code, const char* detail);

  std::deque<Event> events_;
  size_t size_ = 0;  // A deque works its size out each time.
  std::deque<Subject> subjects_;
  std::map<Key, Subject*> known_;
  std::array<Recent, 1 << kRecentBits> recent_{};
};

}  // namespace frametap::hook
