// The state of the parser of regular expressions, and its lexer.
#pragma once

#include <unistr.h>

#include "runtime/unicode/regex.h"

enum { MAX_PATTERN_SIZE = 1 << 16, MAX_HEIGHT = 1000 };

typedef struct {
  bool ignores_case, is_multiline, dot_matches_newline, is_ungreedy;
} Flags;

typedef struct {
  Call *call;
  Arena *arena;
  Str pattern, rest;
  Flags flags;
  int64_t folded_codes;
  RegexTree tree;
  bool has_non_boundary;
} RegexParser;

static inline void expect(const RegexParser *parser, bool holds, const char *fault) {
  require(parser->call, holds, "the regular expression has %s before byte %zu", fault,
          parser->pattern.size - parser->rest.size);
}

static inline bool accept(RegexParser *parser, const char *text) {
  return str_consume(&parser->rest, text);
}
static inline void skip(RegexParser *parser, size_t size) {
  parser->rest = str_slice(parser->rest, size, parser->rest.size);
}

static inline uint32_t read_code(RegexParser *parser) {
  expect(parser, parser->rest.size, "an unexpected end");
  ucs4_t code;
  int size = u8_mbtoucr(&code, (const uint8_t *)parser->rest.data, parser->rest.size);
  expect(parser, size > 0, "invalid UTF-8");
  skip(parser, (size_t)size);
  return code;
}

// The value of the next byte as a digit, or -1.
static inline int next_digit(const RegexParser *parser, int base) {
  int byte = parser->rest.size ? *parser->rest.data : 0, letter = byte | 0x20;
  int digit = byte >= '0' && byte <= '9' ? byte - '0' : letter >= 'a' ? letter - 'a' + 10 : base;
  return digit < base ? digit : -1;
}

// -1 if it has too few digits, or too many to hold.
static inline int read_number(RegexParser *parser, int base, int min_digits, int max_digits) {
  int number = 0, count = 0;
  for (; count < max_digits && next_digit(parser, base) >= 0; count++, skip(parser, 1)) {
    if (number >= 100000000) return -1;
    number = number * base + next_digit(parser, base);
  }
  return count >= min_digits ? number : -1;
}

static inline RegexNode *new_node(const RegexParser *parser, RegexNode fields) {
  RegexNode *node = arena_copy(parser->arena, &fields, sizeof fields);
  node->copies = 1;
  node->has_only_ascii |= node->kind != REGEX_CHARACTER;
  node->fits_bytes |= node->has_only_ascii || node->has_all_but_ascii;
  FOR_EACH(child, node->children) {
    node->fits_bytes &= child->fits_bytes;
    node->has_only_ascii &= child->has_only_ascii;
    node->copies = (int)max_int(node->copies, child->copies);
    node->height = (int)max_int(node->height, child->height + 1);
  }
  expect(parser, node->height <= MAX_HEIGHT, "more than 1000 levels of nesting");
  return node;
}

// A literal, an escape, a dot or a class.
RegexNode *regex_read_character(RegexParser *parser);
RegexNode *regex_literal(RegexParser *parser, uint32_t code);
