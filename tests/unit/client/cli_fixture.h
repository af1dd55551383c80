// Runs the real CLI, against a real collector.
#pragma once

#include <gmock/gmock.h>
#include <google/protobuf/struct.pb.h>
#include <google/protobuf/util/json_util.h>
#include <spawn.h>
#include <sys/wait.h>

#include <fstream>
#include <functional>
#include <sstream>

#include "absl/strings/str_split.h"
#include "absl/time/clock.h"
#include "tests/unit/server/live_collector.h"

namespace frametap::synthetic {

using Fields = google::protobuf::Map<std::string, google::protobuf::Value>;

struct Outcome {
  int code;
  std::string out;
  std::string error;

  std::vector<Fields> Rows() const {
    std::vector<Fields> rows;
    for (const absl::string_view line : absl::StrSplit(out, '\n', absl::SkipEmpty())) {
      google::protobuf::Struct row;
      EXPECT_TRUE(google::protobuf::util::JsonStringToMessage(std::string(line), &row).ok())
          << line;
      rows.push_back(row.fields());
    }
    return rows;
  }
};

// False if it does not come to hold within a minute.
inline bool Eventually(const std::function<bool()>& holds) {
  for (const absl::Time end = absl::Now() + absl::Minutes(1); absl::Now() < end;) {
    if (holds()) return true;
    absl::SleepFor(absl::Milliseconds(10));
  }
  return false;
}

inline std::string TextOfFile(const std::string& path) {
  return (std::ostringstream() << std::ifstream(path).rdbuf()).str();
}

// One run of the CLI in `folder`. A shell splits `arguments`.
class Command {
 public:
  Command(const std::string& folder, const std::string& arguments) {
    const std::string program =
        std::filesystem::read_symlink("/proc/self/exe").replace_filename("frametap-cli");
    std::string script =
        "cd '" + folder + "' && exec '" + program + "' " + arguments + " >$$.out 2>$$.error";
    std::string name = "sh";
    std::string flag = "-c";
    char* words[] = {name.data(), flag.data(), script.data(), nullptr};
    EXPECT_EQ(posix_spawnp(&pid_, "sh", nullptr, nullptr, words, environ), 0);
    stem_ = folder + "/" + std::to_string(pid_);
  }
  ~Command() {
    if (pid_ != 0) Stop(SIGKILL);
  }

  Outcome SoFar() const { return {0, TextOfFile(stem_ + ".out"), TextOfFile(stem_ + ".error")}; }
  bool Says(const std::string& text) const {
    return Eventually([&] { return (SoFar().out + SoFar().error).contains(text); });
  }
  Outcome Wait() {
    int status = 0;
    waitpid(std::exchange(pid_, 0), &status, 0);
    Outcome outcome = SoFar();
    outcome.code = WIFEXITED(status) ? WEXITSTATUS(status) : -1;
    return outcome;
  }
  Outcome Stop(int signal) {
    kill(pid_, signal);
    return Wait();
  }

 private:
  pid_t pid_ = 0;
  std::string stem_;
};

class CliFixture : public testing::Test {
 protected:
  void SetUp() override { ASSERT_EQ(EnsureLocalCollector(), absl::OkStatus()); }

  std::string Read(const std::string& name) const {
    return TextOfFile(home_.folder() + "/" + name);
  }
  Command Start(const std::string& arguments) const { return {home_.folder(), arguments}; }
  Outcome Run(const std::string& arguments) const { return Start(arguments).Wait(); }

  TemporaryHome home_;
};

}  // namespace frametap::synthetic
