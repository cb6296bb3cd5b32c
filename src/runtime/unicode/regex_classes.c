// Parses the parts of RE2's syntax that match one character, and writes them as classes of PCRE2.
#include <unicase.h>
#include <unictype.h>

#include "runtime/unicode/regex_parser.h"

enum {
  MAX_FOLDED_CODES = 1 << 26, // PCRE2 visits each code point of a range that ignores case.
  LAST_CODE = 0x10ffff,
  // These are cases of 's' and 'k'.
  LONG_S = 0x17f,
  KELVIN = 0x212a,
};

// The text up to `end`, which is read too. Its data is NULL if there is no `end`.
static Str read_until(RegexParser *parser, const char *end) {
  Str rest = parser->rest;
  const char *found = memmem(rest.data, rest.size, end, strlen(end));
  if (!found) return (Str){0};
  skip(parser, (size_t)(found - rest.data) + strlen(end));
  return (Str){rest.data, (size_t)(found - rest.data)};
}

// A character as it stands, or an escape.
static uint32_t read_literal(RegexParser *parser) {
  static const char letters[] = "afnrtv", controls[] = "\a\f\n\r\t\v";
  if (!accept(parser, "\\")) return read_code(parser);
  int code;
  if (next_digit(parser, 8) >= 0) {
    // One digit other than 0 would be a backreference.
    code = read_number(parser, 8, next_digit(parser, 8) ? 2 : 1, 3);
  } else if (accept(parser, "x{")) {
    code = read_number(parser, 16, 1, MAX_PATTERN_SIZE);
    if (!accept(parser, "}")) code = -1;
  } else if (accept(parser, "x")) {
    code = read_number(parser, 16, 2, 2);
  } else {
    code = (int)read_code(parser);
    const char *letter = code < 0x80 ? memchr(letters, code, sizeof letters - 1) : NULL;
    code = letter ? controls[letter - letters] : code >= 0x80 || uc_is_alnum(code) ? -1 : code;
  }
  expect(parser, code >= 0 && code <= LAST_CODE, "an invalid escape");
  return (uint32_t)code;
}

typedef struct {
  bool ascii[0x80];
  Buffer others; // Items of a class of PCRE2.
  bool has_all_others;
} Set;

static void add_range(RegexParser *parser, Set *set, uint32_t first, uint32_t last) {
  for (; first <= last && first < 0x80; first++) set->ascii[first] = true;
  if (first > last) return;
  buffer_printf(&set->others, "\\x{%x}-\\x{%x}", first, last);
  set->has_all_others |= first == 0x80 && last == LAST_CODE;
  if (!parser->flags.ignores_case) return;
  set->ascii['k'] |= first <= KELVIN && KELVIN <= last;
  set->ascii['s'] |= first <= LONG_S && LONG_S <= last;
  parser->folded_codes += last - first;
  expect(parser, parser->folded_codes <= MAX_FOLDED_CODES, "too many ranges that ignore case");
}

static void fold_ascii(bool *has) {
  for (int code = 'a'; code <= 'z'; code++)
    has[code] = has[code ^ 0x20] = has[code] || has[code ^ 0x20];
}

// `ranges` has pairs of the first and the last character. Case is folded before it is negated.
static void add_ascii_class(RegexParser *parser, Set *set, Str ranges, bool is_negated) {
  bool has[0x80] = {0}, folds = parser->flags.ignores_case;
  for (size_t i = 0; i < ranges.size; i += 2)
    memset(has + ranges.data[i], true, (size_t)(ranges.data[i + 1] - ranges.data[i]) + 1);
  if (folds) fold_ascii(has);
  for (int code = 0; code < 0x80; code++) set->ascii[code] |= has[code] != is_negated;
  if (!is_negated) return;
  bool has_gaps = folds && has['k'];
  if (has_gaps) {
    add_range(parser, set, 0x80, LONG_S - 1);
    add_range(parser, set, LONG_S + 1, KELVIN - 1);
  }
  add_range(parser, set, has_gaps ? KELVIN + 1 : 0x80, LAST_CODE);
}

#define RANGES(text)                                                                               \
  { text, sizeof(text) - 1 }
static const struct {
  const char *name;
  Str ranges;
} posix_classes[] = {
    {"alnum", RANGES("09AZaz")},
    {"alpha", RANGES("AZaz")},
    {"ascii", RANGES("\0\177")},
    {"blank", RANGES("\t\t  ")},
    {"cntrl", RANGES("\0\37\177\177")},
    {"digit", RANGES("09")},
    {"graph", RANGES("!~")},
    {"lower", RANGES("az")},
    {"print", RANGES(" ~")},
    {"punct", RANGES("!/:@[`{~")},
    {"space", RANGES("\t\r  ")},
    {"upper", RANGES("AZ")},
    {"word", RANGES("09AZ__az")},
    {"xdigit", RANGES("09AFaf")},
};

static bool read_posix_class(RegexParser *parser, Set *set) {
  Str start = parser->rest, name = accept(parser, "[:") ? read_until(parser, ":]") : (Str){0};
  if (!name.data) {
    parser->rest = start;
    return false;
  }
  bool is_negated = str_consume(&name, "^");
  int index = 0;
  while (index < COUNT_OF(posix_classes) && !str_is(name, posix_classes[index].name)) index++;
  expect(parser, index < COUNT_OF(posix_classes), "an unknown class");
  add_ascii_class(parser, set, posix_classes[index].ranges, is_negated);
  return true;
}

static bool read_perl_class(RegexParser *parser, Set *set) {
  static const struct {
    const char *name, *negated, *ranges;
  } classes[] = {{"\\d", "\\D", "09"}, {"\\s", "\\S", "\t\n\f\r  "}, {"\\w", "\\W", "09AZ__az"}};
  for (int i = 0; i < COUNT_OF(classes); i++) {
    bool is_negated = accept(parser, classes[i].negated);
    if (!is_negated && !accept(parser, classes[i].name)) continue;
    add_ascii_class(parser, set, str(classes[i].ranges), is_negated);
    return true;
  }
  return false;
}

static bool is_listed(const RegexParser *parser, const char *names, Str name) {
  return strs_find(str_split(parser->arena, str(names), ' '), name) >= 0;
}

static void add_category(RegexParser *parser, Set *set, const char *name, bool is_negated) {
  bool folds = parser->flags.ignores_case && is_listed(parser, "Ll Lt Lu", str(name));
  uc_general_category_t category = folds ? UC_CATEGORY_LC : uc_general_category_byname(name);
  for (int code = 0; code < 0x80; code++)
    set->ascii[code] |= uc_is_general_category(code, category) != is_negated;
  if (strcmp(name, "C") != 0)
    buffer_printf(&set->others, "\\%c{%s}", is_negated ? 'P' : 'p', folds ? "L&" : name);
  else // RE2 leaves unassigned code points out of it.
    buffer_puts(&set->others, is_negated ? "\\P{C}\\p{Cn}" : "\\p{Cc}\\p{Cf}\\p{Co}\\p{Cs}");
}

static bool read_unicode_class(RegexParser *parser, Set *set) {
  static const char categories[] =
      "C Cc Cf Co Cs L Ll Lm Lo Lt Lu M Mc Me Mn N Nd Nl No P Pc Pd Pe "
      "Pf Pi Po Ps S Sc Sk Sm So Z Zl Zp Zs";
  bool is_negated = accept(parser, "\\P");
  if (!is_negated && !accept(parser, "\\p")) return false;
  Str name = {parser->rest.data, 1};
  if (read_code(parser) == '{') name = read_until(parser, "}");
  expect(parser, name.size && !memchr(name.data, 0, name.size), "an unknown class");
  is_negated ^= str_consume(&name, "^");
  const char *text = str_copy(parser->arena, name);
  if (str_is(name, "Any")) {
    if (!is_negated) add_range(parser, set, 0, LAST_CODE);
  } else if (is_listed(parser, categories, name)) {
    add_category(parser, set, text, is_negated);
  } else {
    const uc_script_t *script = uc_script_byname(text);
    expect(parser, script, "an unknown class");
    for (int code = 0; code < 0x80; code++)
      set->ascii[code] |= uc_is_script(code, script) != is_negated;
    // Without "sc:" PCRE2 would add the characters that the script shares with others.
    buffer_printf(&set->others, "\\%c{sc:%s}", is_negated ? 'P' : 'p', text);
  }
  return true;
}

static const char *class_text(const RegexParser *parser, bool is_negated, Buffer *ascii,
                              const char *others) {
  // PCRE2 fails on "[]" even where it is optional.
  if (!is_negated && !ascii->size && !*others) return "[^\\s\\S]";
  return format(parser->arena, "(?%s)[%s%s%s]", parser->flags.ignores_case ? "i" : "-i",
                is_negated ? "^" : "", buffer_str(ascii).data, others);
}

static RegexNode *set_node(RegexParser *parser, Set *set, bool is_negated) {
  bool folds = parser->flags.ignores_case;
  if (folds) fold_ascii(set->ascii);
  for (int code = 0; code < 0x80; code++)
    parser->tree.can_match[code] |= set->ascii[code] != is_negated;
  bool lists_others = set->others.size || (folds && (set->ascii['k'] || set->ascii['s']));
  // PCRE2 tests a set of ASCII, or its complement, with a bitmap alone.
  bool inverts = set->has_all_others && !folds;
  Buffer ascii = {.arena = parser->arena};
  for (int first = 0, end = 0; first < 0x80; first = ++end) {
    while (end < 0x80 && set->ascii[end] != inverts) end++;
    if (end > first) buffer_printf(&ascii, "\\x{%x}", first);
    if (end > first + 1) buffer_printf(&ascii, "-\\x{%x}", end - 1);
  }
  const char *others = inverts ? "" : buffer_str(&set->others).data;
  const char *high_bytes = set->has_all_others && !inverts ? "\\x80-\\xff" : "";
  return new_node(
      parser,
      (RegexNode){REGEX_CHARACTER,
                  .pcre = class_text(parser, is_negated != inverts, &ascii, others),
                  .pcre_bytes = class_text(parser, is_negated != inverts, &ascii, high_bytes),
                  .has_only_ascii = is_negated ? inverts : !lists_others,
                  .has_all_but_ascii = is_negated ? !lists_others : set->has_all_others});
}

RegexNode *regex_literal(RegexParser *parser, uint32_t code) {
  bool folds = parser->flags.ignores_case;
  bool is_turkish_i = code == 0x130 || code == 0x131; // These fold to nothing else.
  uint32_t folded = folds && !is_turkish_i ? uc_tolower(uc_toupper(code)) : code;
  if (folded < 0x80) parser->tree.can_match[folded] = true;
  if (folded < 0x80 && folds) parser->tree.can_match[uc_toupper(folded)] = true;
  const char *flag = folds ? "(?i)" : "(?-i)";
  Buffer encoded = {.arena = parser->arena}, bytes = {.arena = parser->arena};
  buffer_put_utf8(&encoded, folded);
  buffer_puts(&bytes, flag);
  for (size_t i = 0; i < encoded.size; i++)
    buffer_printf(&bytes, "\\x%02x", (uint8_t)encoded.data[i]);
  return new_node(
      parser,
      (RegexNode){REGEX_CHARACTER, .pcre = format(parser->arena, "%s\\x{%x}", flag, code),
                  .pcre_bytes = buffer_str(&bytes).data, .literal = 2 * (folded + 1) + folds,
                  .has_only_ascii = code < 0x80 && !(folds && (folded == 'k' || folded == 's')),
                  .fits_bytes = !folds});
}

// After the "[".
static RegexNode *read_brackets(RegexParser *parser) {
  Set set = {.others.arena = parser->arena};
  bool is_negated = accept(parser, "^");
  do {
    if (read_posix_class(parser, &set) || read_unicode_class(parser, &set) ||
        read_perl_class(parser, &set))
      continue;
    uint32_t first = read_literal(parser), last = first;
    if (!str_starts_with(parser->rest, "-]") && accept(parser, "-")) last = read_literal(parser);
    expect(parser, first <= last, "an empty range");
    add_range(parser, &set, first, last);
  } while (!accept(parser, "]"));
  return set_node(parser, &set, is_negated);
}

RegexNode *regex_read_character(RegexParser *parser) {
  if (accept(parser, "[")) return read_brackets(parser);
  Set set = {.others.arena = parser->arena};
  if (accept(parser, ".")) {
    set.ascii['\n'] = !parser->flags.dot_matches_newline;
    return set_node(parser, &set, true);
  }
  if (read_unicode_class(parser, &set) || read_perl_class(parser, &set))
    return set_node(parser, &set, false);
  return regex_literal(parser, read_literal(parser));
}
