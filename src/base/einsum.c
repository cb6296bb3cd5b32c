#include "base/einsum.h"

#include "base/tensor.h"

// The letters of one term, and where among them its ellipsis stands, or -1.
typedef struct {
  Ints letters;
  int ellipsis;
} Term;

static bool parse_term(Arena *arena, Str text, Term *term, Error *error) {
  *term = (Term){.ellipsis = -1};
  while (text.size) {
    if (term->ellipsis < 0 && str_consume(&text, "...")) {
      term->ellipsis = term->letters.count;
      continue;
    }
    unsigned char letter = (unsigned char)text.data[0];
    if (strchr(".,->", letter)) return fail(error, "the equation has a stray '%c'", letter);
    if (letter != ' ') vec_push(arena, &term->letters, letter);
    text = str_slice(text, 1, text.size);
  }
  return true;
}

// The terms of the inputs, followed by the output's.
static bool parse_equation(Arena *arena, Str equation, int input_count, Term *terms, Error *error) {
  const char *arrow = memmem(equation.data, equation.size, "->", 2);
  if (!arrow) return fail(error, "the equation has no '->'");
  size_t split = (size_t)(arrow - equation.data);
  const char *comma = memchr(equation.data, ',', split);
  if (input_count != (comma ? 2 : 1))
    return fail(error, "the equation does not have %d inputs", input_count);
  size_t first_end = comma ? (size_t)(comma - equation.data) : split;
  return parse_term(arena, str_slice(equation, 0, first_end), &terms[0], error) &&
         (!comma ||
          parse_term(arena, str_slice(equation, first_end + 1, split), &terms[1], error)) &&
         parse_term(arena, str_slice(equation, split + 2, equation.size), &terms[input_count],
                    error);
}

// `labels` maps a letter to its label plus 1.
static Ints label_axes(Arena *arena, Term term, int rank, int *labels, Einsum *einsum) {
  Ints axes = {0};
  for (int i = 0; i <= term.letters.count; i++) {
    for (int left = i == term.ellipsis ? rank - term.letters.count : 0; left > 0; left--)
      vec_push(arena, &axes, einsum->broadcast_count - left);
    if (i == term.letters.count) break;
    int *label = &labels[term.letters.items[i]];
    if (!*label) {
      vec_push(arena, &einsum->sizes, DYNAMIC);
      *label = einsum->sizes.count;
    }
    vec_push(arena, &axes, *label - 1);
  }
  return axes;
}

static bool merge_sizes(Einsum *einsum, Ints axes, Ints dims, Error *error) {
  for (int i = 0; i < axes.count; i++) {
    int64_t *size = &einsum->sizes.items[axes.items[i]], dim = dims.items[i];
    bool broadcasts = axes.items[i] < einsum->broadcast_count;
    if (broadcasts && *size == 1) *size = dim;
    if (!(broadcasts && dim == 1) && !dim_merge(size, dim))
      return fail(error, "axis %d of shape %s differs from another with its label", i,
                  dims_text(dims).text);
  }
  return true;
}

bool einsum_resolve(Arena *arena, Str equation, int input_count, const Ints *shapes, Einsum *einsum,
                    Error *error) {
  Term terms[3];
  if (!parse_equation(arena, equation, input_count, terms, error)) return false;
  *einsum = (Einsum){.input_count = input_count};
  for (int i = 0; i < input_count; i++) {
    int spare = shapes[i].count - terms[i].letters.count;
    if (spare < 0 || (spare > 0 && terms[i].ellipsis < 0))
      return fail(error, "input %d has rank %d, but the equation gives it %d labels", i,
                  shapes[i].count, terms[i].letters.count);
    einsum->broadcast_count = (int)max_int(einsum->broadcast_count, spare);
  }

  int labels[256] = {0};
  einsum->sizes = ints_filled(arena, einsum->broadcast_count, 1);
  for (int i = 0; i < input_count; i++) {
    einsum->inputs[i] = label_axes(arena, terms[i], shapes[i].count, labels, einsum);
    if (!merge_sizes(einsum, einsum->inputs[i], shapes[i], error)) return false;
  }

  Term output = terms[input_count];
  if (einsum->broadcast_count && output.ellipsis < 0)
    return fail(error, "the output lacks the ellipsis that the inputs have");
  FOR_EACH(letter, output.letters) {
    if (!labels[letter]) return fail(error, "no input has the label '%c'", (char)letter);
  }
  einsum->output =
      label_axes(arena, output, output.letters.count + einsum->broadcast_count, labels, einsum);
  einsum->dims = dims_permute(arena, einsum->sizes, einsum->output);
  return true;
}
