// Finding a model's "vocab" and "merges" in a tokenizer.json. They are nearly all of the file, so Python then
// parses only the rest, and holds the GIL for no time to speak of.
#pragma once

#include <optional>

#include "text/texts.h"

namespace tok {

// Each is a value within the file, or empty if the model has no such key.
struct ModelLists {
  Bytes vocab, merges;
};

// Empty unless both values are well-formed JSON. It may also be empty for a file that is only unusual, such
// as one with an escape in a key.
std::optional<ModelLists> find_model_lists(Bytes json);

}  // namespace tok
