#include "top/terminal.h"

#include <langinfo.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <clocale>

#include "base/environment.h"
#include "top/keys.h"

#define NCURSES_NOMACROS
#define NCURSES_WIDECHAR 1
#include <curses.h>

namespace gpuwhy::top {
namespace {

void restore_and_die(int number) {
  endwin();
  signal(number, SIG_DFL);
  raise(number);
}

// A login from a laptop often names a locale that the machine lacks; its terminal is still UTF-8.
bool use_utf8() {
  if (setlocale(LC_CTYPE, "") != nullptr) return nl_langinfo(CODESET) == std::string_view("UTF-8");
  return setlocale(LC_CTYPE, "C.UTF-8") != nullptr;
}

std::optional<char32_t> from_special(wint_t code) {
  if (code > KEY_F0 && code <= KEY_F(12)) return key::f0 + (code - KEY_F0);
  for (const auto& [theirs, ours] : {std::pair<wint_t, char32_t>{KEY_UP, key::up},
                                     {KEY_DOWN, key::down},
                                     {KEY_LEFT, key::left},
                                     {KEY_RIGHT, key::right},
                                     {KEY_HOME, key::home},
                                     {KEY_END, key::end},
                                     {KEY_PPAGE, key::page_up},
                                     {KEY_NPAGE, key::page_down},
                                     {KEY_BTAB, key::back_tab},
                                     {KEY_ENTER, key::enter},
                                     {KEY_BACKSPACE, key::backspace}}) {
    if (code == theirs) return ours;
  }
  return std::nullopt;
}

}  // namespace

Terminal::Terminal(bool may_use_unicode) {
  // The kernel's console has few of the characters.
  is_unicode_ = use_utf8() && may_use_unicode && environment_variable("TERM") != "linux";
  // Clusters often lack the description of a new terminal, and those all speak xterm's language.
  for (const char* name : {static_cast<const char*>(nullptr), "xterm-256color", "xterm", "vt100"})
    is_open_ = is_open_ || newterm(name, stdout, stdin) != nullptr;
  if (!is_open_) return;
  for (const int number : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT})
    signal(number, restore_and_die);
  cbreak();
  noecho();
  keypad(stdscr, true);
  nodelay(stdscr, true);
  set_escdelay(50);
  typeahead(-1);
  curs_set(0);
  has_colour_ = environment_variable("NO_COLOR").value_or("").empty() && has_colors() &&
                start_color() == OK && use_default_colors() == OK;
  for (short colour = 1; has_colour_ && colour < 7; ++colour) init_pair(colour, colour, -1);
  reset();
}

Terminal::~Terminal() {
  if (is_open_) endwin();
}

Size Terminal::size() const { return {getmaxx(stdscr), getmaxy(stdscr)}; }

void Terminal::reset() {
  winsize window{};
  if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &window) == 0 && window.ws_col > 0 && window.ws_row > 0)
    resize_term(window.ws_row, window.ws_col);
  clearok(curscr, true);
  shown_.reset();
}

void Terminal::suspend() {
  endwin();
  raise(SIGSTOP);
  reset();
}

void Terminal::show(const Canvas& canvas) {
  const auto [width, height] = canvas.size();
  for (int y = 0; y < height; ++y) {
    for (int x = 0; x < width; ++x) {
      const Glyph& glyph = canvas.at(x, y);
      if (glyph.code == 0 || (shown_ && shown_->at(x, y) == glyph)) continue;
      const auto& [ink, is_bold, is_reversed] = glyph.look;
      const attr_t attributes =
          (is_bold ? A_BOLD : 0) | (is_reversed ? A_REVERSE : 0) | (ink == Ink::faint ? A_DIM : 0);
      const int pair = has_colour_ && ink >= Ink::red ? static_cast<int>(ink) - 30 : 0;
      const std::array<wchar_t, 2> text{static_cast<wchar_t>(glyph.code), 0};
      cchar_t cell{};
      setcchar(&cell, text.data(), attributes, static_cast<short>(pair), nullptr);
      mvadd_wch(y, x, &cell);
    }
  }
  refresh();
  shown_ = canvas;
}

std::optional<char32_t> Terminal::read_key() {
  wint_t code = 0;
  for (int kind = get_wch(&code); kind != ERR; kind = get_wch(&code)) {
    if (kind == OK) return code == '\b' ? key::backspace : code;
    if (const auto special = from_special(code)) return special;
  }
  return std::nullopt;
}

}  // namespace gpuwhy::top
