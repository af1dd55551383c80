#include "agent/hook/watch.h"
namespace frametap::hook { std::string StartWatching(const Options&) {return {};} void StopWatching() {} }
