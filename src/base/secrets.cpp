#include "base/secrets.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "base/strings.h"
#include "base/text.h"

namespace gpuwhy {
namespace {

constexpr std::string_view mask = "***";

// The lower-case words of --api-key, HF_TOKEN, wandb.apiKey and the like.
std::vector<std::string> words_of(std::string_view name) {
  std::string spaced;
  for (size_t i = 0; i < name.size(); ++i) {
    const int c = name[i] & 0xff;
    if (i > 0 && std::isupper(c) && std::islower(name[i - 1] & 0xff)) spaced += ' ';
    spaced += std::isalpha(c) ? static_cast<char>(std::tolower(c)) : ' ';
  }
  const auto words = split(spaced);
  return {words.begin(), words.end()};
}

// Judged by word, so that --max-tokens and --tokenizer stay readable.
bool names_a_secret(std::string_view name) {
  if (name == "KeyError") return false;
  constexpr std::array whole_words{"key", "keys", "pass", "pwd",   "pw",     "auth",   "pat",
                                   "sig", "jwt",  "dsn",  "creds", "bearer", "cookie", "signature"};
  constexpr std::array endings{"token",      "secret",      "secrets",      "password",
                               "passwd",     "apikey",      "accesskey",    "secretkey",
                               "privatekey", "passphrase",  "authkey",      "webhook",
                               "credential", "credentials", "authorization"};
  return std::ranges::any_of(words_of(name), [&](const std::string& word) {
    return std::ranges::find(whole_words, word) != whole_words.end() ||
           std::ranges::any_of(endings, [&](const char* end) { return word.ends_with(end); });
  });
}

// Bytes, not characters: the text may not be valid UTF-8.
RE2 pattern(const char* expression) { return {expression, RE2::Latin1}; }

std::string mask_named_values(std::string_view text) {
  static const RE2 name_and_separator =
      pattern(R"((-[\w.-]+)(?:=|[ \t]+|["'], *)|([\w.-]+)\\?["']?[ \t]*[=:][ \t]*)");
  static const RE2 value =
      pattern(R"((?i:bearer |basic |token )?(?:\\?"[^"]*"?|'[^']*'?|[^\s"'&;]+))");
  std::string masked;
  re2::StringPiece rest(text.data(), text.size());
  re2::StringPiece option;
  re2::StringPiece name;
  const char* copied = text.data();
  while (RE2::FindAndConsume(&rest, name_and_separator, &option, &name)) {
    if (!names_a_secret(option.empty() ? name.ToString() : option.ToString())) continue;
    const char* value_begin = rest.data();
    if (rest.starts_with("--") || !RE2::Consume(&rest, value)) continue;
    masked.append(copied, value_begin).append(mask);
    copied = rest.data();
  }
  return masked.append(copied, text.data() + text.size());
}

}  // namespace

std::string mask_secrets(std::string_view text) {
  static const RE2 url_credentials = pattern(R"((://[^/\s:@]*:)[^/\s]+@)");
  static const RE2 url_token = pattern(R"((://)[^/\s:@]{16,}@)");
  static const RE2 user_option = pattern(R"(((?:^|\s)(?:-u|--user)[ =][^\s:]+:)\S+)");
  static const RE2 login = pattern(R"(((?:wandb login(?: --?\w+)*|[Bb]earer) +)[\w.~+/=-]{8,})");
  static const RE2 known_token = pattern(
      R"(\b(?:hf_[A-Za-z0-9]{16,}|sk-[\w-]{16,}|gh[pousr]_\w{16,}|github_pat_\w+|glpat-[\w-]{16,})"
      R"(|xox[a-z]-[\w-]{10,}|A[KS]IA[A-Z0-9]{16}|AIza[\w-]{30,}|nvapi-[\w-]{16,})"
      R"(|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*))");
  std::string masked(text);
  for (const RE2* kept_prefix : {&url_credentials, &url_token}) {
    RE2::GlobalReplace(&masked, *kept_prefix, "\\1***@");
  }
  masked = mask_named_values(masked);
  for (const RE2* kept_prefix : {&user_option, &login}) {
    RE2::GlobalReplace(&masked, *kept_prefix, "\\1***");
  }
  RE2::GlobalReplace(&masked, known_token, "***");
  return masked;
}

std::vector<std::string> mask_arguments(const std::vector<std::string>& arguments) {
  static const RE2 assignment = pattern(R"((?s)([+\w.-]+)=.*)");
  static const RE2 option = pattern(R"(-[\w.-]+)");
  std::vector<std::string> masked;
  std::string previous;
  for (const std::string& argument : arguments) {
    const bool is_secret_value =
        (RE2::FullMatch(previous, option) && names_a_secret(previous)) || previous == "login" ||
        ((previous == "-u" || previous == "--user") && contains(argument, ":"));
    std::string name;
    if (is_secret_value && !argument.starts_with("--")) {
      masked.emplace_back(mask);
    } else if (RE2::FullMatch(argument, assignment, &name) && names_a_secret(name) &&
               previous != "-c") {
      masked.push_back(name.append("=").append(mask));
    } else {
      masked.push_back(mask_secrets(argument));
    }
    previous = argument;
  }
  return masked;
}

std::string masked_command(const std::vector<std::string>& arguments) {
  const auto masked = mask_arguments(arguments);
  // A process that sets its own title has one argument, which needs no quotes.
  return valid_utf8(masked.size() == 1 ? masked[0] : shell_line(masked));
}

}  // namespace gpuwhy
