// The steps that a tokenizer.json can ask for, other than added tokens.
#pragma once

#include <string>

#include "encode/prepare/step.h"
#include "encode/split/bert_words.h"
#include "encode/split/pattern.h"

namespace tok {

// Puts `prefix` before each stretch, or only before one that opens a document.
std::shared_ptr<Step> prepend(std::string prefix, bool unless_there, bool first_only);

// `from` is not empty.
std::shared_ptr<Step> replace(std::string from, std::string to);

// Replaces each run of two or more spaces.
std::shared_ptr<Step> collapse_spaces(std::string to);

// Removes white space from the ends of each stretch.
std::shared_ptr<Step> strip(bool left, bool right);

// WhitespaceSplit and then Metaspace, with a space for "▁": each word gets one space before it, and no other
// stays.
std::shared_ptr<Step> space_words();

// Puts seams around each run of up to `longest` characters of a class in unicode::Class. 0 is any length.
std::shared_ptr<Step> isolate_runs(uint16_t wanted, size_t longest);

// Puts a seam after each of a pattern's words.
std::shared_ptr<Step> isolate_words(Pattern pattern);

// BertNormalizer by itself. It is needed only where added tokens are looked for in normalized text.
std::shared_ptr<Step> bert_normalize(Normalizer normalizer);

std::shared_ptr<Step> nfc();

// SentencePiece's table of replacements, as `Precompiled` applies it.
std::shared_ptr<Step> precompiled(Bytes charsmap);

}  // namespace tok
