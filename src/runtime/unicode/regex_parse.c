// Parses RE2's syntax, and refuses what RE2 refuses.
#include <stdlib.h>
#include <unictype.h>

#include "runtime/unicode/regex_parser.h"

enum { MAX_GROUP_DEPTH = 100, MAX_COPIES = 1000, FACTORED_LENGTH = 4 };

static RegexNode *read_assertion(RegexParser *parser) {
  bool is_multiline = parser->flags.is_multiline;
  const struct {
    const char *name, *pcre;
  } assertions[] = {
      {"^", is_multiline ? "(?<![^\\n])" : "\\A"},
      {"$", is_multiline ? "(?![^\\n])" : "\\z"},
      {"\\A", "\\A"},
      {"\\z", "\\z"},
      {"\\b", "\\b"},
      {"\\B", "\\B"},
  };
  parser->has_non_boundary |= str_starts_with(parser->rest, "\\B");
  for (int i = 0; i < COUNT_OF(assertions); i++)
    if (accept(parser, assertions[i].name))
      return new_node(
          parser, (RegexNode){REGEX_ASSERTION, .pcre = assertions[i].pcre, .is_nullable = true});
  return NULL;
}

static RegexNode *read_atom(RegexParser *parser) {
  RegexNode *assertion = read_assertion(parser);
  if (assertion) return assertion;
  if (accept(parser, "\\C")) {
    parser->tree.splits_characters = true;
    memset(parser->tree.can_match, true, sizeof parser->tree.can_match);
    return new_node(parser, (RegexNode){.kind = REGEX_BYTE});
  }
  return regex_read_character(parser);
}

static int read_count(RegexParser *parser) {
  return accept(parser, "0") ? 0 : read_number(parser, 10, 1, MAX_PATTERN_SIZE);
}

// A "{" that starts no count is a literal.
static bool read_repeat(RegexParser *parser, int *min, int *max) {
  Str start = parser->rest;
  *min = str_starts_with(start, "+");
  *max = str_starts_with(start, "?") ? 1 : -1;
  if (accept(parser, "*") || accept(parser, "+") || accept(parser, "?")) return true;
  if (accept(parser, "{") && (*min = read_count(parser)) >= 0) {
    if (accept(parser, ",}")) return true;
    *max = accept(parser, ",") ? read_count(parser) : *min;
    if (*max >= 0 && accept(parser, "}")) return true;
  }
  parser->rest = start;
  return false;
}

static RegexNodes only(const RegexParser *parser, RegexNode *node) {
  RegexNodes nodes = {0};
  vec_push(parser->arena, &nodes, node);
  return nodes;
}

static bool is_operator(int min, int max) { return min <= 1 && (max < 0 || (!min && max == 1)); }

static RegexNode *repeat_node(RegexParser *parser, RegexNode *body, int min, int max) {
  expect(parser, max < 0 || min <= max, "an empty range of repeats");
  bool is_lazy = accept(parser, "?") != parser->flags.is_ungreedy;
  // As RE2 does, make one of two of the operators *, + and ?.
  if (body->kind == REGEX_REPEAT && body->is_lazy == is_lazy && is_operator(min, max) &&
      is_operator(body->min, body->max)) {
    min *= body->min;
    max = (int)min_int(max, body->max);
    body = body->children.items[0];
  }
  RegexNode *node =
      new_node(parser, (RegexNode){REGEX_REPEAT, only(parser, body), !min || body->is_nullable,
                                   .min = min, .max = max, .is_lazy = is_lazy});
  int64_t copies = node->copies * max_int(1, max_int(min, max));
  expect(parser, copies <= MAX_COPIES, "more than 1000 repeats");
  node->copies = (int)copies;
  parser->tree.has_nullable_loop |= max < 0 && body->is_nullable;
  return node;
}

static RegexNode *list_node(const RegexParser *parser, RegexKind kind, RegexNodes children) {
  if (children.count == 1) return children.items[0];
  int nullable = 0;
  FOR_EACH(child, children) nullable += child->is_nullable;
  bool is_nullable = kind == REGEX_SEQUENCE ? nullable == children.count : nullable > 0;
  return new_node(parser, (RegexNode){kind, children, .is_nullable = is_nullable});
}

typedef struct {
  RegexNodes items;
  int order;
} Alternative;

static uint32_t first_literal(const Alternative *alternative) {
  return alternative->items.count ? alternative->items.items[0]->literal : 0;
}

static int compare_alternatives(const void *left, const void *right) {
  const Alternative *a = left, *b = right;
  int difference = (int)first_literal(a) - (int)first_literal(b);
  return difference ? difference : a->order - b->order;
}

// Makes a trie of the first `length` characters, so that a list of words is not tried one by one.
// Neighbours that start with different characters exclude each other, and may change places.
static RegexNode *factor(const RegexParser *parser, Alternative *all, int count, int length) {
  for (int first = 0, end = 1; length && first < count; first = end++) {
    uint32_t literal = first_literal(&all[first]);
    while (literal && end < count && first_literal(&all[end]) &&
           first_literal(&all[end]) % 2 == literal % 2)
      end++;
    qsort(all + first, (size_t)(end - first), sizeof *all, compare_alternatives);
  }
  RegexNodes branches = {0};
  for (int first = 0, end = 1; first < count; first = end++) {
    uint32_t literal = length ? first_literal(&all[first]) : 0;
    while (literal && end < count && first_literal(&all[end]) == literal) end++;
    RegexNodes items = all[first].items;
    if (end > first + 1) {
      items = only(parser, items.items[0]);
      for (int i = first; i < end; i++)
        all[i].items = SUBLIST(all[i].items, 1, all[i].items.count - 1);
      vec_push(parser->arena, &items, factor(parser, all + first, end - first, length - 1));
    }
    vec_push(parser->arena, &branches, list_node(parser, REGEX_SEQUENCE, items));
  }
  return list_node(parser, REGEX_ALTERNATION, branches);
}

static RegexNode *read_alternatives(RegexParser *parser, int depth);

static void read_group_name(RegexParser *parser) {
  const uint32_t allowed = UC_CATEGORY_MASK_L | UC_CATEGORY_MASK_Nl | UC_CATEGORY_MASK_Mn |
                           UC_CATEGORY_MASK_Mc | UC_CATEGORY_MASK_Nd | UC_CATEGORY_MASK_Pc;
  do {
    expect(parser, uc_is_general_category_withtable(read_code(parser), allowed),
           "a lookbehind or an invalid name");
  } while (!accept(parser, ">"));
}

// After the "(?". Returns whether a group follows.
static bool read_flags(RegexParser *parser) {
  Flags *flags = &parser->flags;
  for (bool value = true, needs_flag = false;;) {
    uint32_t code = read_code(parser);
    if (!needs_flag && (code == ':' || code == ')')) return code == ':';
    bool *flag = code == 'i'   ? &flags->ignores_case
                 : code == 'm' ? &flags->is_multiline
                 : code == 's' ? &flags->dot_matches_newline
                 : code == 'U' ? &flags->is_ungreedy
                               : NULL;
    expect(parser, flag || (code == '-' && value), "a lookahead or an unknown flag");
    needs_flag = !flag;
    if (flag)
      *flag = value;
    else
      value = false;
  }
}

// After the "(". NULL if it only sets flags.
static RegexNode *read_group(RegexParser *parser, int depth) {
  expect(parser, depth < MAX_GROUP_DEPTH, "more than 100 nested groups");
  Flags outer = parser->flags;
  bool is_named = accept(parser, "?P<") || accept(parser, "?<");
  bool captures = is_named || !accept(parser, "?");
  if (is_named) read_group_name(parser);
  if (!captures && !read_flags(parser)) return NULL;
  int group = captures ? ++parser->tree.group_count : 0;
  RegexNode *body = read_alternatives(parser, depth + 1);
  expect(parser, accept(parser, ")"), "a missing ')'");
  parser->flags = outer;
  if (!captures) return body;
  return new_node(
      parser, (RegexNode){REGEX_CAPTURE, only(parser, body), body->is_nullable, .group = group});
}

static RegexNodes read_sequence(RegexParser *parser, int depth) {
  RegexNodes items = {0};
  for (bool follows_repeat = false;
       parser->rest.size && *parser->rest.data != '|' && *parser->rest.data != ')';) {
    int min, max;
    bool is_repeat = read_repeat(parser, &min, &max);
    if (is_repeat) {
      expect(parser, items.count && !follows_repeat, "nothing to repeat");
      vec_last(items) = repeat_node(parser, vec_last(items), min, max);
    } else if (accept(parser, "\\Q")) {
      while (parser->rest.size && !accept(parser, "\\E"))
        vec_push(parser->arena, &items, regex_literal(parser, read_code(parser)));
    } else {
      RegexNode *item = accept(parser, "(") ? read_group(parser, depth) : read_atom(parser);
      if (item) vec_push(parser->arena, &items, item);
    }
    follows_repeat = is_repeat;
  }
  return items;
}

static RegexNode *read_alternatives(RegexParser *parser, int depth) {
  Vec(Alternative) all = {0};
  do {
    vec_push(parser->arena, &all, (Alternative){read_sequence(parser, depth), all.count});
  } while (accept(parser, "|"));
  return factor(parser, all.items, all.count, FACTORED_LENGTH);
}

// PCRE2 looks ahead only for the last literal, which is often a common letter.
static char required_punctuation(const RegexNode *node) {
  uint32_t code = node->literal ? node->literal / 2 - 1 : 0;
  if (code < 0x80 && uc_is_punct(code)) return (char)code;
  char found = 0;
  if (node->kind == REGEX_SEQUENCE || node->kind == REGEX_CAPTURE)
    for (int i = 0; i < node->children.count && !found; i++)
      found = required_punctuation(node->children.items[i]);
  return found;
}

RegexTree regex_parse(Call *call, Arena *arena, Str pattern) {
  require(call, pattern.size <= MAX_PATTERN_SIZE, "the regular expression is longer than %d bytes",
          MAX_PATTERN_SIZE);
  RegexParser parser = {call, arena, pattern, .rest = pattern};
  const RegexNode *root = read_alternatives(&parser, 0);
  expect(&parser, !parser.rest.size, "an unmatched ')'");
  parser.tree.root = root;
  parser.tree.required_byte = required_punctuation(root);
  // \B holds between the bytes of a character.
  parser.tree.splits_characters |= parser.has_non_boundary && root->is_nullable;
  return parser.tree;
}
