// Regular expressions with RE2's syntax and matches, run by PCRE2.
//
// regex_parse.c reads a pattern into a tree, regex_translate.c writes the tree in PCRE2's syntax,
// and regex_search.c compiles and runs that. PCRE2 never sees the model's own text.
#pragma once

#include "runtime/kernel.h"

typedef enum {
  REGEX_CHARACTER, // One of a set.
  REGEX_BYTE,      // \C
  REGEX_ASSERTION,
  REGEX_SEQUENCE,
  REGEX_ALTERNATION,
  REGEX_CAPTURE,
  REGEX_REPEAT,
} RegexKind;

typedef struct RegexNode RegexNode;
typedef Vec(RegexNode *) RegexNodes;

struct RegexNode {
  RegexKind kind;
  RegexNodes children;
  bool is_nullable; // It can match the empty string.
  int copies;       // The largest product of the nested counts of repeats within it.
  int height;

  const char *pcre;       // A character or an assertion, in PCRE2's syntax.
  const char *pcre_bytes; // A character for PCRE2's mode without UTF. It is right for ASCII text.
  uint32_t literal;    // For a set of one character, 2 * (its code + 1) + whether it ignores case.
  bool has_only_ascii; // So has each set within it.
  bool has_all_but_ascii; // The set has every other character.
  bool fits_bytes;        // Each set within it is one of those two kinds, or one sequence of bytes.

  int group;    // Of a capture.
  int min, max; // Of a repeat. `max` is -1 for no limit.
  bool is_lazy;
};

typedef struct {
  const RegexNode *root;
  int group_count;
  bool can_match[0x80];   // Whether some set has that character.
  char required_byte;     // Punctuation that each match has, or 0.
  bool splits_characters; // A match can start or end within a character.
  bool has_nullable_loop;
} RegexTree;

// Fails the call for a pattern that RE2 refuses.
RegexTree regex_parse(Call *call, Arena *arena, Str pattern);

// A pattern has three translations. Each is slower than the one before, and serves more cases.
typedef enum {
  // For valid UTF-8. It may backtrack for exponential time, so it runs under a match limit.
  REGEX_PLAIN,
  // For valid UTF-8. Where paths that have joined fork again, a callout fails the path if another
  // has been there at the same position. With this memoization time is linear in the text.
  REGEX_MEMOIZED,
  // Memoized at each step of a loop, so that a loop that matches nothing ends as in RE2. It reads
  // text in which each byte of the original has become one code point.
  REGEX_BYTEWISE,
  REGEX_FORM_COUNT,
} RegexForm;

// How a translation reads the text. PCRE2 is much faster on bytes than on UTF-8.
typedef enum {
  REGEX_AS_ASCII, // The text or the pattern has nothing else.
  REGEX_AS_BYTES, // For a pattern that `fits_bytes`. Assertions keep each character whole.
  REGEX_AS_UTF8,
  REGEX_READING_COUNT,
} RegexReading;

// What stands for a byte in the text of REGEX_BYTEWISE, unless it starts a valid character. They
// are surrogates, which no valid text has.
enum {
  CODE_OVERLONG = 0xdffd, // It starts a sequence that RE2 takes for "any character but ASCII".
  CODE_STRAY = 0xdffe,
  CODE_CONTINUATION = 0xdfff,
};

typedef struct {
  Str text;
  Ints groups;  // For each of PCRE2's captures from 1 on, the pattern's group that it copies.
  int *slot_at; // For the offset in `text` that follows a callout, its bit in the memo.
  int slot_count;
} RegexTranslation;

// Captures the groups up to `last_group`.
RegexTranslation regex_translate(Call *call, Arena *arena, const RegexTree *tree, RegexForm form,
                                 RegexReading reading, bool is_full_match, int last_group);

enum { REGEX_MAX_GROUP = 9 };

// One thread may use it at a time.
typedef struct Regex Regex;

// The op's pattern, which the runner keeps compiled until the op is given another. An op may
// have one pattern to match in full, and one to search for.
Regex *regex_of(Call *call, Str pattern, bool is_full_match, int last_group);
int regex_group_count(const Regex *regex);
bool regex_has_assertion(const Regex *regex);
void regex_set_text(Regex *regex, Str text);
// Finds the first match from that offset on, which may not lie before the end of the last one. Sets
// the whole match and the groups up to `last_group`.
bool regex_find(Regex *regex, size_t from, Str *groups);
// The size of what RE2 takes for a character at the start of `text`: 1 if it is invalid.
size_t regex_character_size(Str text);
