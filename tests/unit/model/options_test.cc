#include "proto/model/options.h"

#include <gmock/gmock.h>

#include <vector>

#include "proto/model/option_sources.h"

namespace frametap {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Options FromToml(std::string_view text) {
  Settings settings;
  EXPECT_EQ(ReadToml(text, "f.toml", settings), std::nullopt) << text;
  return settings.options();
}

std::string TomlProblem(std::string_view text) {
  Settings settings;
  return ReadToml(text, "f.toml", settings).value_or("");
}

Problem FromVariables(std::vector<const char*> variables, Settings& settings) {
  variables.push_back(nullptr);
  return ReadVariables(variables.data(), settings);
}

std::string VariableProblem(const std::string& variable) {
  Settings settings;
  return FromVariables({variable.c_str()}, settings).value_or("");
}

TEST(Options, EveryDefaultIsValid) {
  for (const OptionSpec& spec : AllOptions()) {
    Options options;
    EXPECT_EQ(spec.Parse(spec.Items(Options()), options), std::nullopt);
    EXPECT_EQ(options, Options()) << spec.name;
  }
}

TEST(Options, TheBufferGrowsForEveryCall) {
  EXPECT_EQ(Options().BufferBytes(), 8 << 20);
  EXPECT_EQ(Options().BufferBytes(true), 256 << 20);
  EXPECT_EQ(Options{.calls = CallMode::kAll}.BufferBytes(), 256 << 20);
  EXPECT_EQ(Options{.buffer = 2 << 20}.BufferBytes(true), 2 << 20);
}

TEST(Options, CommasInBracketsAndQuotesDoNotSplit) {
  const OptionSpec& spec = *FindOption("capture");
  EXPECT_THAT(spec.Split("a['x,]'],b{1,2},'c,d',e\\,f"),
              ElementsAre("a['x,]']", "b{1,2}", "'c,d'", "e\\,f"));
  EXPECT_THAT(spec.Split("o'brien,pin(,tan"), ElementsAre("o'brien", "pin(", "tan"));
}

TEST(Options, RedactionAndLabelsAddUp) {
  Settings lower;
  Settings higher;
  ASSERT_FALSE(ReadToml("redact_names='a,b'\nwatch='m.f'\nlabels={x=1,y=2}", "f.toml", lower));
  ASSERT_FALSE(FromVariables(
      {"FRAMETAP_REDACT_NAMES=b, c", "FRAMETAP_WATCH=m.g", "FRAMETAP_LABELS=y=3"}, higher));
  ASSERT_FALSE(lower.Overlay(higher));
  EXPECT_THAT(lower.options().redact_names, ElementsAre("a", "b", "c"));
  EXPECT_THAT(lower.options().watch, ElementsAre("m.g"));
  EXPECT_EQ(lower.options().labels, (Labels{{"x", "1"}, {"y", "3"}}));
  EXPECT_EQ(lower.Source(*FindOption("labels")), "f.toml:3, FRAMETAP_LABELS");
}

TEST(Mangling, RoundTripsInSafeCharacters) {
  const Options options = {.service = "caf\u00e9 ~a-b/%",
                           .labels = {{"k", "a=b,c"}},
                           .calls = CallMode::kAll,
                           .watch = {"a.b", "c.py:3"},
                           .budget = 0.005,
                           .depth = 6};
  std::string error;
  EXPECT_EQ(Demangle(Mangle(options), &error), options);
  EXPECT_THAT(Mangle(options), testing::MatchesRegex("[A-Za-z0-9_.~-]+"));
  EXPECT_EQ(MangleLimits(options), "v1~depth.6");
  EXPECT_EQ(Mangle(Options()), "v1");
}

TEST(Mangling, RefusesWhatItDidNotWrite) {
  for (const char* bad : {"", "depth=6", "v2", "v1~", "v1~depth", "v1~depth.99", "v1~novel.1",
                          "v1~service.-4", "v1~service.-zz", "v1~service.-FF", "v1~service.a-00"}) {
    std::string error;
    EXPECT_EQ(Demangle(bad, &error), std::nullopt) << bad;
    EXPECT_NE(error, "");
  }
}

TEST(OptionFile, ReadsWhatPeopleSave) {
  const Options expected = {.watch = {"a.b"}, .budget = 0.05, .max_items = 7};
  for (const char* text : {
           "watch = ['a.b']\nbudget = '5%'\nmax_items = 7\n",
           "\xef\xbb\xbfwatch = ['a.b']\r\nbudget = 0.05\r\nmax_items = '7'",
           "# ours\n[frametap]\nWatch = 'a.b'\nbudget = ' 5 % '\nmax-items = 7.0\n",
       }) {
    EXPECT_EQ(FromToml(text), expected) << text;
  }
}

TEST(OptionFile, NamesThePlaceAndTheRemedy) {
  EXPECT_EQ(TomlProblem("\ndetph = 3"), "f.toml:2: unknown option detph: did you mean depth?");
  EXPECT_EQ(TomlProblem("budget = 2"),
            "f.toml:1: budget cannot be '2': use a share from 0.01% to 100%");
  EXPECT_EQ(TomlProblem("max_items = 1\nmax-items = 2"),
            "f.toml:1: max_items is also set at f.toml:2");
  EXPECT_THAT(TomlProblem("buffer = 64MB"), HasSubstr("in quotes"));
  EXPECT_THAT(TomlProblem("caf\u00e9 = 1"), HasSubstr("in quotes"));
  EXPECT_THAT(TomlProblem("labels.version = 1.10"), HasSubstr("in quotes"));
  EXPECT_THAT(TomlProblem("depth = [1, 2]"), HasSubstr("takes one value"));
  EXPECT_THAT(TomlProblem("watch = 'app.py:x'"), HasSubstr("watch cannot be 'app.py:x'"));
  EXPECT_THAT(TomlProblem("redact_patterns = 'a('"), HasSubstr("patterns cannot be 'a('"));
  EXPECT_THAT(TomlProblem("capture = 'order['"), HasSubstr("capture cannot be 'order['"));
}

TEST(OptionVariables, IgnoresWhatKubernetesInjects) {
  Settings settings;
  EXPECT_EQ(FromVariables({"FRAMETAP_SERVICE_HOST=h", "FRAMETAP_SERVICE_PORT=1", "FRAMETAP_PORT=p",
                           "FRAMETAP_SERVICE_PORT_GRPC=1", "FRAMETAP_PORT_1_TCP_ADDR=h",
                           "FRAMETAP_COLLECTOR_SERVICE_HOST=h", "FRAMETAP_DEPTH="},
                          settings),
            std::nullopt);
  EXPECT_EQ(settings.Mangle(), "v1");
}

TEST(OptionVariables, RefusesWhatTheCollectorWould) {
  EXPECT_THAT(VariableProblem("FRAMETAP_SERVICE=" + std::string(201, 's')), HasSubstr("200 bytes"));
  EXPECT_THAT(VariableProblem("FRAMETAP_SERVICE=\xed\xa0\x80"), HasSubstr("UTF-8"));
  std::string labels = "FRAMETAP_LABELS=";
  for (int i = 0; i < 33; ++i) labels += std::to_string(i) + "=v,";
  EXPECT_THAT(VariableProblem(labels), HasSubstr("up to 32"));
}

TEST(OptionVariables, ProblemsAreOneLineWithNoPassword) {
  EXPECT_THAT(VariableProblem("FRAMETAP_REDACT_NAME=x"), HasSubstr("mean FRAMETAP_REDACT_NAMES"));
  EXPECT_THAT(VariableProblem("FRAMETAP_CALLS=a\nb\x1b"), HasSubstr("'a?b?'"));
  EXPECT_EQ(VariableProblem("FRAMETAP_COLLECTOR=me:hunter2@host:1"),
            "FRAMETAP_COLLECTOR: collector cannot be that: use HOST:PORT or unix:PATH, with no "
            "user or password");
}

}  // namespace
}  // namespace frametap
