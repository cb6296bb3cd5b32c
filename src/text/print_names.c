// The names of values and blocks.
//
// A region is named in full before the regions nested in it, and sibling regions reuse names. In
// generic form there are no hints, and no number is used twice.
#include "text/writer.h"

typedef struct {
  int value, argument, suffix;
} Counters;

typedef struct {
  Printer *printer;
  Counters next;
  StrMap taken;
  Strs taken_list;
  Ops owners; // Those whose regions are still to be named.
} Namer;

static const char *take_name(Namer *namer, const char *hint) {
  Arena *arena = namer->printer->arena;
  const char *name = hint;
  while (strmap_get(&namer->taken, str(name)))
    name = format(arena, "%s_%d", hint, namer->next.suffix++);
  strmap_put(&namer->taken, str(name), name);
  vec_push(arena, &namer->taken_list, str(name));
  return name;
}

static void add_name(Printer *printer, Value *value, PrintedName name) {
  value->mark = printer->names.count;
  vec_push(printer->arena, &printer->names, name);
}

// Without a hook, an op that declares several groups of results names each after its group.
static const char *result_hint(const Op *op, int index) {
  const OpInfo *info = op->info;
  if (info->hooks->result_name) return info->hooks->result_name(op, index);
  for (int group = 0; info->result_count > 1 && group < info->result_count; group++) {
    Values values = op_result_group(op, group);
    if (values.count && values.items[0]->index == index) return info->results[group].name;
  }
  return NULL;
}

// The first result, and each with a hint, starts a run.
static void name_results(Namer *namer, const Op *op) {
  Printer *printer = namer->printer;
  for (int i = 0; i < op->results.count; i++) {
    const char *hint = printer->options.generic ? NULL : result_hint(op, i);
    if (hint) {
      add_name(printer, op_result(op, i), (PrintedName){op, take_name(namer, hint), -1, i, 1});
    } else if (op->results.count == 1) {
      op_result(op, i)->mark = ~namer->next.value++;
    } else if (i == 0) {
      add_name(printer, op_result(op, i), (PrintedName){op, NULL, namer->next.value++, 0, 1});
    } else {
      op_result(op, i)->mark = printer->names.count - 1;
      vec_last(printer->names).count++;
    }
  }
}

static void number_blocks(Printer *printer, const Region *region) {
  int number = 0;
  FOR_BLOCKS(block, region) {
    PrintedBlock *printed = NEW(printer->arena, PrintedBlock);
    printed->number = number++;
    map_put(&printer->blocks, block, printed);
  }
  number = 0;
  FOR_BLOCKS(block, region) {
    FOR_EACH(successor, block->last ? block->last->successors : (Blocks){0}) {
      PrintedBlock *printed = map_get(&printer->blocks, successor);
      if (printed) vec_push(printer->arena, &printed->predecessors, number);
    }
    number++;
  }
}

static void name_regions(Namer *namer, const Op *op);

static void name_region(Namer *namer, const Region *region) {
  Printer *printer = namer->printer;
  Counters outer = namer->next;
  int outer_taken = namer->taken_list.count, outer_owners = namer->owners.count;
  if (region->first != region->last) number_blocks(printer, region);
  FOR_BLOCKS(block, region) {
    FOR_EACH(argument, block->args)
      add_name(printer, argument,
               block_is_entry(block) ? (PrintedName){argument, "arg", namer->next.argument++, 0, 1}
                                     : (PrintedName){argument, NULL, namer->next.value++, 0, 1});
    FOR_OPS(op, block) {
      name_results(namer, op);
      if (op->regions.count) vec_push(printer->arena, &namer->owners, op);
    }
  }
  while (namer->owners.count > outer_owners) name_regions(namer, vec_pop(&namer->owners));

  while (namer->taken_list.count > outer_taken)
    strmap_put(&namer->taken, vec_pop(&namer->taken_list), NULL);
  if (!printer->options.generic) namer->next = outer;
}

// The last first, as MLIR does. The order shows only in generic form.
static void name_regions(Namer *namer, const Op *op) {
  for (int i = op->regions.count; i-- > 0;) name_region(namer, op_region(op, i));
}

void printer_assign_names(Printer *printer, Op *op) {
  while (!op_has_trait(op, TRAIT_ISOLATED) && op_parent(op)) op = op_parent(op);
  Namer namer = {.printer = printer, .taken = {{.arena = printer->arena}}};
  name_results(&namer, op);
  name_regions(&namer, op);
}

static void print_name(Printer *printer, PrintedName name) {
  print_char(printer, '%');
  if (name.hint) print_text(printer, name.hint);
  if (name.number >= 0) print_int(printer, name.number);
}

// One of no values for a value that has no name, as in IR that is invalid.
static PrintedName name_of(const Printer *printer, const Value *value) {
  if (!value || value->mark >= printer->names.count) return (PrintedName){0};
  if (value->mark < 0) return (PrintedName){.number = ~value->mark, .count = 1};
  PrintedName name = printer->names.items[value->mark];
  return name.owner == (value->op ? (const void *)value->op : value) ? name : (PrintedName){0};
}

void print_value(Printer *printer, const Value *value) {
  PrintedName name = name_of(printer, value);
  if (name.count)
    print_name(printer, name);
  else
    print_text(printer, "<<UNKNOWN SSA VALUE>>");
  if (name.count <= 1) return;
  print_char(printer, '#');
  print_int(printer, value->index - name.first);
}

void print_values(Printer *printer, Values values) {
  for (int i = 0; i < values.count; i++) {
    if (i) print_text(printer, ", ");
    print_value(printer, values.items[i]);
  }
}

void printer_result_names(Printer *printer, const Op *op) {
  for (int i = 0; i < op->results.count;) {
    PrintedName name = name_of(printer, op_result(op, i));
    print_name(printer, name);
    if (name.count > 1) {
      print_char(printer, ':');
      print_int(printer, name.count);
    }
    i += name.count;
    print_text(printer, i < op->results.count ? ", " : " = ");
  }
}

void print_successor(Printer *printer, const Block *block) {
  const PrintedBlock *printed = map_get(&printer->blocks, block);
  print_text(printer, "^bb");
  print_int(printer, printed ? printed->number : 0);
}
