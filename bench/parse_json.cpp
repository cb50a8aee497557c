// The floor for reading a JSON trace: Boost.JSON's parser, with a handler that does nothing.
#include <boost/json/basic_parser_impl.hpp>
#include <cstdio>
#include <vector>

namespace {

struct Ignore {
  static constexpr size_t max_array_size = -1, max_object_size = -1, max_string_size = -1,
                          max_key_size = -1;
  using Text = boost::json::string_view;
  static constexpr auto pass = [](auto&&...) { return true; };
  static constexpr auto pass_text = [](Text, auto&&...) { return true; };
  static constexpr auto pass_number = [](auto, Text, auto&) { return true; };
  static constexpr auto on_document_begin = pass, on_document_end = pass, on_object_begin = pass,
                        on_object_end = pass, on_array_begin = pass, on_array_end = pass,
                        on_bool = pass, on_null = pass;
  static constexpr auto on_key_part = pass_text, on_key = pass_text, on_string_part = pass_text,
                        on_string = pass_text, on_number_part = pass_text,
                        on_comment_part = pass_text, on_comment = pass_text;
  static constexpr auto on_int64 = pass_number, on_uint64 = pass_number, on_double = pass_number;
};

}  // namespace

int main() {
  boost::json::basic_parser<Ignore> parser(boost::json::parse_options{});
  boost::json::error_code error;
  std::vector<char> block(256 << 10);
  while (const size_t size = std::fread(block.data(), 1, block.size(), stdin))
    parser.write_some(true, block.data(), size, error);
  return parser.done() && !error ? 0 : 1;
}
