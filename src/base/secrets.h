#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace gpuwhy {

// Replaces with *** whatever looks like a credential: the value of a secret-looking name, the
// password in a URL, and tokens of well-known shapes.
std::string mask_secrets(std::string_view text);

// The same for a command, where a secret option's value may be the next argument.
std::vector<std::string> mask_arguments(const std::vector<std::string>& arguments);

// As one line of valid UTF-8.
std::string masked_command(const std::vector<std::string>& arguments);

}  // namespace gpuwhy
