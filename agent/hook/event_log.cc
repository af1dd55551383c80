#include "agent/hook/event_log.h"

namespace frametap::hook {

Subject::Subject(uint32_t index, PyCodeObject* code, const char* detail)
    : index_(index),
      code_(cpython::NewRef(reinterpret_cast<PyObject*>(code))),
      detail_(detail != nullptr ? detail : "") {}

int Subject::LineAt(int offset) {
  constexpr int kUnknown = -2;
  if (offset < 0) return -1;
  const size_t instruction = offset / 2;
  if (instruction >= lines_.size()) lines_.resize(instruction + 1, kUnknown);
  int& line = lines_[instruction];
  if (line == kUnknown) line = PyCode_Addr2Line(code(), offset);
  return line;
}

Subject& EventLog::Find(PyCodeObject* code, const char* detail) {
  Subject*& known = known_[{code, detail}];
  if (known == nullptr || !IsStill(*known, detail)) {
    known = &subjects_.emplace_back(subjects_.size(), code, detail);
  }
  return *known;
}

}  // namespace frametap::hook
