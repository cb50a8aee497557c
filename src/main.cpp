#include "cli/commands.h"

int main(int argc, char** argv) { return gpuwhy::cli::main(argc, argv); }
