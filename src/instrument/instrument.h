#pragma once

#include <string>
#include <string_view>

#include "gpuwhy/scope.h"

// The job's side, beyond what the public header has.
namespace gpuwhy::instrument {

// Points every thread at a recorder's socket, or with an empty name at none.
void set_recorder(const std::string& socket_name);
bool has_recorder();

// Gives `name` its number. The result lives for good, and is the same for the same text.
detail::Name& intern(std::string_view text);

// One of Kind::step, step_end and step_cancel.
void mark_step(detail::Kind kind) noexcept;

// An instant on the timeline.
void mark(std::string_view text) noexcept;

}  // namespace gpuwhy::instrument
