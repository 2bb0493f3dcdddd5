#include "tools/program.h"

#include <iostream>

int main(int argc, char** argv) try {
  const spillway::Result<> outcome = spillway::RunProgram({argv + 1, argv + argc});
  if (!outcome.ok()) std::cerr << outcome.error().message << '\n';
  return outcome.ok() ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
