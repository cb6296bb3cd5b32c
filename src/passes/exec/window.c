#include "passes/exec/window.h"

static int64_t item_or(Arena *arena, Attr attrs, const char *name, int index, int64_t absent) {
  Ints list = attr_ints(arena, dict_get(attrs, name));
  return index < list.count ? list.items[index] : absent;
}

bool read_window_axis(Arena *arena, Attr attrs, int index, int64_t input, int64_t size,
                      WindowAxis *axis, Error *error) {
  *axis = (WindowAxis){.input = input,
                       .size = size,
                       .stride = item_or(arena, attrs, "strides", index, 1),
                       .dilation = item_or(arena, attrs, "dilations", index, 1),
                       .pad_before = item_or(arena, attrs, "pads", 2 * index, 0),
                       .pad_after = item_or(arena, attrs, "pads", 2 * index + 1, 0)};
  Attr padding = dict_get(attrs, "padding");
  if (!padding || !padding_from_name(padding->text, &axis->padding))
    return fail(error, "the padding is of no known kind");
  return window_axis_resolve(axis, error);
}
