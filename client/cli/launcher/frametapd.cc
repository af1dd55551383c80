#include "client/cli/launcher/package.h"

int main(int /*argc*/, char** argv) {
  return frametap::launcher::ExecProgram("frametap-collector", argv);
}
