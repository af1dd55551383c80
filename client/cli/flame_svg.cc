#include "client/cli/flame_svg.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "client/cli/text.h"
#include "proto/model/function_id.h"

namespace frametap::cli {
namespace {

constexpr double kWidth = 1200;
constexpr double kMargin = 10;
constexpr double kTop = 36;
constexpr double kRowHeight = 17;
constexpr double kCharacterWidth = 6.7;

std::string XmlText(std::string_view text) {
  return absl::StrReplaceAll(Printable(text), {{"&", "&amp;"}, {"<", "&lt;"}, {">", "&gt;"}});
}

// The end of a name says the most, so that is what stays.
std::string Label(std::string_view name, double width) {
  const auto room = static_cast<size_t>(std::max(width - 6, 0.0) / kCharacterWidth);
  if (name.size() <= room) return XmlText(name);
  if (room < 4) return "";
  name.remove_prefix(name.size() - (room - 2));
  while (!name.empty() && (name.front() & 0xc0) == 0x80) name.remove_prefix(1);
  return ".." + XmlText(name);
}

// One hue for each top-level package, and a shade for each function.
std::string Colour(std::string_view name) {
  if (name == kOtherFunctionName) return "#ddd";
  const uint64_t hue = FunctionId(name.substr(0, name.find('.')), "", 0, 0) % 360;
  return absl::StrFormat("hsl(%d,65%%,%d%%)", hue, 72 + FunctionId(name, "", 0, 0) % 13);
}

std::string ChangeColour(const v1::FlameNode& node) {
  const auto now = static_cast<double>(node.total_ns());
  const auto before = static_cast<double>(node.baseline_total_ns());
  const double change = (now - before) / std::max({now, before, 1.0});
  return absl::StrFormat("hsl(%d,75%%,%.0f%%)", change > 0 ? 5 : 215, 94 - 30 * std::abs(change));
}

// In a comparison both sides count, so that what has gone still shows.
double Extent(uint64_t ns, uint64_t baseline_ns) {
  return static_cast<double>(ns) + static_cast<double>(baseline_ns);
}

}  // namespace

double WholeTime(const v1::FlameResponse& flame) {
  double whole = 0;
  for (const v1::FlameNode& node : flame.nodes()) {
    whole += Extent(node.self_ns(), node.baseline_self_ns());
  }
  return std::max(whole, 1.0);
}

std::string FlameSvg(const v1::FlameResponse& flame, const std::string& title) {
  const double whole = WholeTime(flame);
  std::string boxes;
  std::vector<double> next_x = {kMargin};  // By depth.
  double bottom = kTop;
  for (const v1::FlameNode& node : flame.nodes()) {
    const double share = Extent(node.total_ns(), node.baseline_total_ns()) / whole;
    const double width = share * (kWidth - 2 * kMargin);
    next_x.resize(node.depth() + 1);
    const double x = next_x.back();
    const double y = kTop + node.depth() * kRowHeight;
    next_x.back() += width;
    next_x.push_back(x);
    bottom = std::max(bottom, y + kRowHeight);
    const std::string& name = flame.function_names(static_cast<int>(node.function()));
    absl::StrAppendFormat(
        &boxes,
        "<g><title>%s\n%s total (%s), %s self, %s</title>"
        R"(<rect x="%.2f" y="%.0f" width="%.2f" height="%.0f" fill="%s"/>)"
        R"(<text x="%.2f" y="%.0f">%s</text></g>)"
        "\n",
        XmlText(name), DurationText(node.total_ns()),
        XmlText(flame.has_baseline() ? "was " + DurationText(node.baseline_total_ns())
                                     : ShareText(share)),
        DurationText(node.self_ns()), Counted(node.calls(), "call", "calls"), x, y, width,
        kRowHeight - 1, flame.has_baseline() ? ChangeColour(node) : Colour(name), x + 3, y + 12,
        Label(name, width));
  }
  return absl::StrFormat(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %.0f %.0f" font-family="monospace")"
      R"( font-size="11"><style>g rect{stroke:#fff;stroke-width:.3}g:hover rect{stroke:#000})"
      R"(</style><rect width="100%%" height="100%%" fill="#fff"/>)"
      R"(<text x="%.0f" y="22" font-size="14">%s</text>)"
      "\n%s</svg>\n",
      kWidth, bottom + kMargin, kMargin, XmlText(title), boxes);
}

}  // namespace frametap::cli
