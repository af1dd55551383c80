#pragma once

#include <cstdint>
#include <unordered_map>
#include <vector>

#include "agent/buffer/messages.h"

namespace frametap::probe {

// The timed call tree under one call, with repeated calls folded. A frame joins it only when its
// caller is the frame on top, which is what keeps threads, tasks and greenlets apart.
//
// Frames are addresses that are compared and never read. A C call has its Python caller's.
class CallTrace {
 public:
  using Frame = const void*;

  CallTrace(Frame root, buffer::FunctionIndex function, bool is_coroutine, int64_t now_ns);

  // Null while the root is suspended.
  Frame top() const { return stack_.empty() ? nullptr : stack_.back().frame; }
  bool top_is_c_call() const { return !stack_.empty() && stack_.back().is_c_call; }

  enum class Opening : uint8_t { kCall, kResume, kCCall };
  // Over the top frame.
  void Open(Frame frame, buffer::FunctionIndex function, Opening opening, bool is_coroutine,
            int64_t now_ns);
  void ResumeRoot(int64_t now_ns);

  enum class Closing : uint8_t { kReturn, kError, kYield };
  // The top frame.
  void Close(Closing closing, int64_t now_ns);

  // Closes what is open, and takes no more frames.
  void CutShort(int64_t now_ns);
  bool is_cut_short() const { return head_.cut_short != 0; }

  // The body of a kTrace section.
  std::string Finish(int64_t now_ns);

 private:
  static constexpr uint32_t kOmitted = UINT32_MAX;

  struct OpenFrame {
    Frame frame;
    uint32_t row;
    bool is_coroutine;
    bool is_c_call;
    int64_t since_ns;
  };
  struct Suspension {
    uint32_t row;
    int64_t since_ns;
  };

  uint32_t RowFor(uint32_t parent, buffer::FunctionIndex function);
  void EndSuspension(Frame frame, int64_t now_ns);

  OpenFrame root_;
  buffer::TraceHead head_{};
  std::vector<buffer::TraceNode> rows_;
  std::unordered_map<uint64_t, uint32_t> rows_by_path_;
  std::vector<OpenFrame> stack_;
  std::unordered_map<Frame, Suspension> suspended_;
};

}  // namespace frametap::probe
