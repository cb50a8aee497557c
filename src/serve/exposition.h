#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

namespace gpuwhy::serve {

// Labels as they are written, with their values escaped. One that is empty is left out.
class Labels {
 public:
  Labels with(std::string_view name, std::string_view value) const;
  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

// Prometheus's text format. Samples may come in any order; a family with none is left out.
class Exposition {
 public:
  enum class Type : uint8_t { gauge, counter };

  // Nothing is added for a value that is not known.
  void add(const std::string& name, Type type, std::string_view help, const Labels& labels,
           std::optional<double> value);

  std::string text() const;

 private:
  std::map<std::string, std::string> families_;
};

}  // namespace gpuwhy::serve
