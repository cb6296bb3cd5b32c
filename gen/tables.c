#include "tables.h"

static Table parse_table(Cursor item) {
  Table table = {.name = expect_name(&item).text};
  expect(&item, ":");
  while (!at_end(&item)) vec_push(arena, &table.rows, take_list(&item, "(", ")"));
  return table;
}

Tables parse_tables(Names paths) {
  Tables tables = {0};
  FOR_EACH(path, paths) {
    FOR_EACH(item, read_items(path)) {
      if (accept(&item, "table")) vec_push(arena, &tables, parse_table(item));
    }
  }
  return tables;
}

static Names parse_dialects(Cursor cursor) {
  Names dialects = {0};
  do vec_push(arena, &dialects, expect_name(&cursor).text);
  while (accept(&cursor, "|"));
  expect_end(&cursor);
  return dialects;
}

static void add_pairs(Rows *pairs, Cursors row, Names sources, Names targets) {
  FOR_EACH(source, row) {
    FOR_EACH(target, row) {
      if (!names_contain(sources, peek(&source, 0).text) ||
          !names_contain(targets, peek(&target, 0).text))
        continue;
      Cursors pair = {0};
      vec_extend(arena, &pair, LIST_OF(Cursors, Cursor, source, target));
      vec_push(arena, pairs, pair);
    }
  }
}

Rows parse_pairs(Tables tables, Cursor *cursor) {
  Token name = expect_name(cursor);
  Cursors sides = take_list(cursor, "(", ")");
  if (sides.count != 2) error_at(name, "expected the dialects of the two sides");
  Names sources = parse_dialects(sides.items[0]), targets = parse_dialects(sides.items[1]);
  Rows pairs = {0};
  FOR_EACH(table, tables) {
    if (!same(table.name, name.text)) continue;
    FOR_EACH(row, table.rows) add_pairs(&pairs, row, sources, targets);
  }
  if (!pairs.count) error_at(name, "no table '%s' pairs ops of these dialects", name.text);
  return pairs;
}
