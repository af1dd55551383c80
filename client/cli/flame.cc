#include "absl/strings/str_cat.h"
#include "client/cli/baseline.h"
#include "client/cli/flame_svg.h"
#include "client/cli/output_file.h"
#include "client/cli/query.h"

namespace frametap::cli {
namespace {

constexpr uint32_t kDefaultFlameRows = 100;
constexpr uint32_t kDefaultBoxes = 5000;
constexpr uint32_t kMaxFlameIndent = 60;

const std::string& NameOf(const v1::FlameResponse& flame, const v1::FlameNode& node) {
  return flame.function_names(static_cast<int>(node.function()));
}

void PrintJson(const v1::FlameResponse& flame) {
  std::vector<int> path;
  for (int id = 0; id < flame.nodes_size(); ++id) {
    const v1::FlameNode& node = flame.nodes(id);
    path.resize(node.depth());
    JsonObject row;
    row.Add("id", id)
        .AddJson("parent", path.empty() ? "null" : std::to_string(path.back()))
        .Add("depth", node.depth())
        .Add("function", NameOf(flame, node))
        .Add("calls", node.calls())
        .Add("total_ns", node.total_ns())
        .Add("self_ns", node.self_ns());
    if (flame.has_baseline()) {
      row.Add("baseline", JsonObject()
                              .Add("calls", node.baseline_calls())
                              .Add("total_ns", node.baseline_total_ns())
                              .Add("self_ns", node.baseline_self_ns()));
    }
    AddQuality(flame.quality(), row);
    PrintRow(row);
    path.push_back(id);
  }
}

void PrintTree(const v1::FlameResponse& flame) {
  const double whole = WholeTime(flame);
  Table table(
      {">TOTAL", flame.has_baseline() ? ">CHANGE" : ">SHARE", ">SELF", ">CALLS", "FUNCTION"});
  for (const v1::FlameNode& node : flame.nodes()) {
    std::string indent(std::min(node.depth(), kMaxFlameIndent), ' ');
    if (node.depth() > kMaxFlameIndent) absl::StrAppend(&indent, "[", node.depth(), "] ");
    table.Add(
        {DurationText(node.total_ns()),
         flame.has_baseline() ? ChangeText(node.baseline_total_ns(), node.total_ns(), DurationText)
                              : ShareText(static_cast<double>(node.total_ns()) / whole),
         DurationText(node.self_ns()), CountText(node.calls()), indent + NameOf(flame, node)});
  }
  Print(table.Text());
}

// The picture travels without the notes, so it carries the gist of them.
std::string Title(const Arguments& arguments, const v1::Quality& quality) {
  return absl::StrCat(
      arguments.service, ": wall-clock time by call path",
      arguments.baseline.empty() ? "" : ", red where it has grown and blue where it has shrunk",
      quality.estimated() ? ", estimated from " + ShareText(quality.recorded_share()) : "",
      HasGaps(quality) ? ", with gaps" : "");
}

}  // namespace

absl::Status Flame(const Arguments& arguments) {
  v1::FlameRequest request;
  FRAMETAP_ASSIGN(*request.mutable_selection(), SelectionOf(arguments));
  if (!arguments.baseline.empty()) {
    FRAMETAP_ASSIGN(*request.mutable_baseline(),
                    BaselineOf(arguments, *request.mutable_selection()));
  }
  request.set_application_only(arguments.own_code);
  request.mutable_application_packages()->Add(arguments.packages.begin(), arguments.packages.end());
  const bool to_file = !arguments.output.empty();
  request.set_max_nodes(LimitOf(arguments, to_file ? kDefaultBoxes : kDefaultFlameRows));
  FRAMETAP_ASSIGN(const Client client, Connect(arguments));
  FRAMETAP_ASSIGN(const v1::FlameResponse flame, client.Flame(request));

  if (flame.nodes().empty()) {
    NoteNothing(arguments, "recorded calls");
    if (to_file) return absl::NotFoundError("there is nothing to draw, so no file was written");
  } else if (to_file) {
    OutputFile file(arguments.output);
    FRAMETAP_TRY(file.Write(FlameSvg(flame, Title(arguments, flame.quality()))));
    file.Finish();
    Note(arguments, "Wrote " + arguments.output + ". Open it in a browser.");
  } else {
    arguments.json ? PrintJson(flame) : PrintTree(flame);
  }
  NoteQuality(arguments, flame.quality(), !flame.nodes().empty());
  if (flame.has_baseline()) NoteBaseline(arguments, flame.baseline());
  return absl::OkStatus();
}

}  // namespace frametap::cli
