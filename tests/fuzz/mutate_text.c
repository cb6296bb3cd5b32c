// Changes one name, number, list item or line of a text.
#include <ctype.h>

#include "mutate.h"

// Finds a piece of a text around a position. It may be empty.
typedef Str (*PieceFinder)(Str text, size_t position);

static bool is_letter(char c) { return isalpha((unsigned char)c) || c == '_' || c == '.'; }
static bool is_digit(char c) { return isdigit((unsigned char)c); }
static bool is_in_line(char c) { return c != '\n'; }

static Str run_around(Str text, size_t position, bool (*belongs)(char)) {
  size_t start = position, end = position;
  while (end < text.size && belongs(text.data[end])) end++;
  while (start && end > start && belongs(text.data[start - 1])) start--;
  return str_slice(text, start, end);
}

// A name or a number.
static Str token_around(Str text, size_t position) {
  return run_around(text, position, is_digit(text.data[position]) ? is_digit : is_letter);
}

static Str line_around(Str text, size_t position) { return run_around(text, position, is_in_line); }

static int depth_change(Str text, size_t position) {
  char c = text.data[position];
  if (c == '>' && position && text.data[position - 1] == '-') return 0;
  return (c == '(' || c == '[' || c == '{' || c == '<') -
         (c == ')' || c == ']' || c == '}' || c == '>');
}

// An item of a list in brackets, such as an operand, an attribute or a shape.
static Str item_around(Str text, size_t position) {
  size_t start = position;
  for (int depth = 0; start; start--)
    if ((depth -= depth_change(text, start - 1)) < 0 || (!depth && text.data[start - 1] == ','))
      break;
  size_t end = start;
  for (int depth = 0; end < text.size; end++)
    if ((depth += depth_change(text, end)) < 0 || (!depth && text.data[end] == ',')) break;
  return str_slice(text, start, end);
}

static Str random_piece(Random *random, PieceFinder find, Str text) {
  return find(text, random_bits(random) % text.size);
}

static int context_of(Str text, Str piece) { return piece.data > text.data ? piece.data[-1] : 0; }

// Pieces of one kind are both numbers or both not, and follow the same character.
static Str random_alike(Random *random, PieceFinder find, Str text, Str old, Str donor) {
  for (int attempt = 0; attempt < 100; attempt++) {
    Str new = random_piece(random, find, donor);
    if (new.size && is_digit(*new.data) == is_digit(*old.data) &&
        context_of(donor, new) == context_of(text, old) && !str_equal(old, new))
      return new;
  }
  return old;
}

// `old` lies in `text`. Replacing it everywhere keeps the types of a value's uses the same.
static Str replace(Arena *arena, Str text, Str old, Str new, bool everywhere) {
  Buffer out = {.arena = arena};
  const char *from = text.data, *end = text.data + text.size;
  const char *at = everywhere ? memmem(from, text.size, old.data, old.size) : old.data;
  while (at) {
    buffer_append(&out, (Str){from, (size_t)(at - from)});
    buffer_append(&out, new);
    from = at + old.size;
    at = everywhere ? memmem(from, (size_t)(end - from), old.data, old.size) : NULL;
  }
  buffer_append(&out, (Str){from, (size_t)(end - from)});
  return buffer_str(&out);
}

static Str with_other_number(Arena *arena, Random *random, Str piece) {
  static const char *const edges[] = {"0",  "1",   "2",     "3",          "?",
                                      "-1", "1x1", "65536", "2147483647", "9223372036854775807"};
  for (int attempt = 0; attempt < 20; attempt++) {
    Str token = random_piece(random, token_around, piece);
    if (token.size && is_digit(*token.data))
      return replace(arena, piece, token, str(edges[random_bits(random) % COUNT_OF(edges)]), false);
  }
  return piece;
}

Str change_text(Arena *arena, Random *random, Str text, Str donor) {
  static const PieceFinder finders[] = {token_around, token_around, item_around, item_around,
                                        line_around};
  for (int attempt = 0; attempt < 100; attempt++) {
    PieceFinder find = finders[random_bits(random) % COUNT_OF(finders)];
    Str old = random_piece(random, find, text), new = str("");
    if (!old.size) continue;
    int64_t how = random_int(random, find == token_around ? 2 : 0, 5);
    bool is_list_item = find == item_around;
    if (how == 0 && is_list_item && context_of(text, old) == ',')
      old = (Str){old.data - 1, old.size + 1};
    if (how == 1)
      new = str(format(arena, "%.*s%c%.*s", STR_ARG(old), is_list_item ? ',' : '\n', STR_ARG(old)));
    if (how == 2) new = with_other_number(arena, random, old);
    if (how > 2) new = random_alike(random, find, text, old, donor);
    if (!str_equal(old, new))
      return replace(arena, text, old, new, old.size > 2 && random_int(random, 0, 1));
  }
  return text;
}
