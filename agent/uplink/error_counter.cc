#include "agent/uplink/error_counter.h"

#include <algorithm>

namespace frametap::uplink {
namespace {

// An exception that has left no frame for this long is taken as caught.
constexpr int64_t kSettleNs = 500'000'000;
constexpr int64_t kShortestReportNs = 500'000'000;
constexpr size_t kMostRising = 100'000;

}  // namespace

bool ErrorCounter::ReadStep(std::string_view body, int64_t now_unix_ns) {
  const auto step = buffer::Take<buffer::ErrorStep>(body);
  if (!step || !functions_.Has(step->type) || !functions_.Has(step->left.function) ||
      !functions_.Has(step->entered.function)) {
    return false;
  }
  if (step->is_first != 0) {
    if (rising_.size() == kMostRising) CountOldest();
    rising_.push_back({*step, now_unix_ns});
    return true;
  }
  const auto found = std::ranges::lower_bound(
      rising_, step->serial, {}, [](const Rising& rising) { return rising.step.serial; });
  if (found != rising_.end() && found->step.serial == step->serial)
    found->step.entered = step->entered;
  return true;
}

void ErrorCounter::CountOldest() {
  const buffer::ErrorStep& step = rising_.front().step;
  ++counts_[{step.type, step.left.function, step.left.line, step.entered.function,
             step.entered.line}];
  rising_.pop_front();
}

bool ErrorCounter::ReadSight(std::string_view body) {
  const auto sight = buffer::Take<buffer::ErrorSight>(body);
  if (!sight || sight->blindness > buffer::Blindness::kPaused || sight->unix_ns <= 0) return false;
  if (sight_) {
    Advance(sight->unix_ns);
  } else {
    report_.set_start_unix_ns(sight->unix_ns);
    report_.set_end_unix_ns(sight->unix_ns);
  }
  sight_ = sight;
  return true;
}

void ErrorCounter::Advance(int64_t unix_ns) {
  if (unix_ns <= report_.end_unix_ns()) return;
  if (sight_->blindness == buffer::Blindness::kNone) {
    report_.set_observed_ns(report_.observed_ns() + (unix_ns - report_.end_unix_ns()));
  } else {
    report_.set_blindness(static_cast<v1::Blindness>(sight_->blindness));
  }
  report_.set_end_unix_ns(unix_ns);
}

void ErrorCounter::Report(int64_t now_unix_ns, bool is_last, v1::Batch& batch) {
  if (!sight_ || (!is_last && std::abs(now_unix_ns - report_.start_unix_ns()) < kShortestReportNs))
    return;
  if (now_unix_ns < report_.end_unix_ns() - kShortestReportNs) {  // The clock has stepped back.
    report_.set_start_unix_ns(now_unix_ns);
    report_.set_end_unix_ns(now_unix_ns);
    report_.clear_observed_ns();
  }
  Advance(now_unix_ns);
  while (!rising_.empty() &&
         (is_last || std::abs(now_unix_ns - rising_.front().unix_ns) > kSettleNs))
    CountOldest();

  report_.set_no_application_code(sight_->no_application_code != 0);
  v1::ErrorReport* report = &(*batch.add_error_reports() = report_);
  report_.set_start_unix_ns(report_.end_unix_ns());
  report_.clear_observed_ns();
  report_.clear_blindness();
  for (const auto& [group, count] : std::exchange(counts_, {})) {
    // The rest go in reports of no length.
    if (std::cmp_equal(report->counts_size(), kMaxErrorCounts))
      report = &(*batch.add_error_reports() = report_);
    const auto [type, origin, origin_line, catcher, catch_line] = group;
    v1::ErrorCount& row = *report->add_counts();
    row.set_type(functions_.name(type));
    row.set_count(count);
    functions_.Describe({origin, origin_line}, *row.mutable_origin());
    if (catch_line != 0) functions_.Describe({catcher, catch_line}, *row.mutable_catch_site());
  }
}

}  // namespace frametap::uplink
