#include "record/output_watch.h"

#include <algorithm>

#include "base/strings.h"
#include "explain/explain.h"

namespace gpuwhy {

OutputWatch::OutputWatch(const std::vector<NamedTap>& taps) {
  // Standard error comes first, and so wins a tie.
  for (auto tap = taps.rbegin(); tap != taps.rend(); ++tap) streams_.push_back({*tap});
}

void OutputWatch::add_text(const std::string& name, std::string_view text) {
  if (!text.empty()) streams_.emplace_back(Stream{{nullptr, name}}).scanner.feed(text);
}

void OutputWatch::drain() {
  for (Stream& stream : streams_) {
    if (stream.source.tap == nullptr) continue;
    stream.source.tap->drain(
        [&](std::string_view bytes) {
          stream.scanner.feed(bytes);
          stream.has_new_bytes = true;
        },
        [&](uint64_t lost) {
          stream.scanner.feed("\n");
          unscanned_bytes_ += lost;
        });
  }
}

// A caught error goes to one stream, and the progress after it often to the other.
void OutputWatch::share_progress() {
  for (const Stream& source : streams_) {
    for (Stream& stream : streams_) {
      if (source.has_new_bytes && &stream != &source)
        stream.has_heard_progress |= stream.scanner.hear_from(source.scanner);
    }
  }
}

std::optional<OutputExcerpt> OutputWatch::news(bool is_over) {
  drain();
  if (!is_over) {
    if (std::ranges::none_of(streams_, &Stream::has_new_bytes)) return std::nullopt;
    share_progress();
  }
  for (Stream& stream : streams_) {
    const bool has_heard = std::exchange(stream.has_heard_progress, false);
    if (!std::exchange(stream.has_new_bytes, false) && !has_heard && !is_over) continue;
    stream.standing = stream.scanner.standing(is_over);
    // A verdict says what ended the job, which is not an error that it outlived.
    std::erase_if(stream.standing,
                  [](const Sighting& sighting) { return sighting.weight == Weight::outlived; });
  }

  RootCause root;
  for (const Stream& stream : streams_)
    root.add_log(stream.source.name, std::nullopt, stream.standing);
  const Failure failure = root.failure();
  const bool same_message = failure.line == latest_.line && failure.file == latest_.stream;
  latest_ = {same_message ? latest_.time : now(), failure.file, failure.line, failure.code,
             join(failure.evidence, "\n")};

  // A job that catches an error at every step must not fill its recording with them.
  constexpr int most_while_running = 100;
  if (latest_.lines == told_.lines || (++times_told_ > most_while_running && !is_over))
    return std::nullopt;
  return told_ = latest_;
}

}  // namespace gpuwhy
