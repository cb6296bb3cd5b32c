// Shows diagnostics as compilers do: the place, the message, the source line and a caret.
#include "cli/commands.h"
#include "cli/opt.h"

// Of a longer line, such as one with weights in it, this much on each side of the caret is shown.
enum { MARGIN = 500 };

Strs opt_source_lines(OptSource *source) {
  if (source->lines.count) return source->lines;
  source->lines = str_split(source->arena, source->text, '\n');
  for (int i = 0; i < source->lines.count; i++)
    source->lines.items[i].size -= str_ends_with(source->lines.items[i], "\r");
  return source->lines;
}

static void show_line(OptSource *source, Loc place) {
  Strs lines = opt_source_lines(source);
  if (strcmp(place->name, source->name) != 0 || place->line < 1 || place->line > lines.count)
    return;
  Str line = lines.items[place->line - 1];
  int64_t caret = min_int(max_int(place->column - 1, 0), (int64_t)line.size);
  int64_t start = max_int(caret - MARGIN, 0), end = min_int(caret + MARGIN, (int64_t)line.size);
  print_message(str_slice(line, start, end));
  fprintf(stderr, "\n%*s^\n", (int)(caret - start), "");
}

void opt_show(OptSource *source, Context *context, Severity severity, Loc loc,
              const char *message) {
  Loc place = loc_find(loc, LOC_FILE);
  Buffer text = {.arena = source->arena};
  if (place) {
    buffer_printf(&text, "%s:%d:%d", place->name, place->line, place->column);
  } else if (loc->kind == LOC_UNKNOWN) {
    buffer_puts(&text, source->name);
  } else {
    buffer_puts(&text, "loc(");
    text_format_loc(&text, context, loc);
    buffer_putc(&text, ')');
  }
  buffer_printf(&text, ": %s: %s\n", severity_name(severity), message);
  print_message(buffer_str(&text));
  if (place) show_line(source, place);
}
