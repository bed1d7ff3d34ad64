// The pieces and merges of what was learned, as tokenizer.json has them. Python would take a third as long
// over this as the learning takes.
#pragma once

#include <string>
#include <vector>

#include "learn/bpe/learner.h"

namespace tok::bpe {

struct ModelJson {
  std::string vocab = "{", merges = "[";
};

// `letters` has the spelling of each byte, as it stands within a JSON string.
inline ModelJson model_json(const Learned& learned, const std::vector<std::string>& letters) {
  ModelJson json;
  const auto quote = [&](std::string& out, int64_t start, int64_t end) {
    out += '"';
    for (int64_t at = start; at < end; ++at)
      for (char c : letters.at(learned.text[at])) out += c;
    out += '"';
  };
  for (size_t id = 0; id < learned.ends.size(); ++id) {
    const int64_t start = id ? learned.ends[id - 1] : 0, end = learned.ends[id];
    json.vocab += id ? ",\n" : "\n";
    quote(json.vocab, start, end);
    json.vocab += ':';
    json.vocab += std::to_string(id);
    if (const int64_t cut = learned.first_parts[id]) {
      json.merges += json.merges.size() > 1 ? ",\n[" : "\n[";
      quote(json.merges, start, start + cut);
      json.merges += ',';
      quote(json.merges, start + cut, end);
      json.merges += ']';
    }
  }
  json.vocab += "\n}";
  json.merges += "\n]";
  return json;
}

}  // namespace tok::bpe
