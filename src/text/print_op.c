// Ops, blocks and regions, and the printer's entry points.
#include "text/writer.h"

enum { INDENT = 2, REGION_WITH_EMPTY_BLOCK = 4 };

static void print_op(Printer *printer, Op *op, const Op *parent);

void print_typed_values(Printer *printer, Values values) {
  if (!values.count) return;
  print_char(printer, ' ');
  print_values(printer, values);
  print_text(printer, " : ");
  print_value_types(printer, values);
}

void print_argument(Printer *printer, const Value *argument, Attr attrs) {
  print_value(printer, argument);
  print_text(printer, ": ");
  print_type(printer, argument->type);
  print_attrs(printer, attrs, NULL);
  printer_trailing_loc(printer, value_loc(argument), false);
}

static void print_predecessors(Printer *printer, const Block *block) {
  const PrintedBlock *printed = map_get(&printer->blocks, block);
  Ints numbers = printed ? printed->predecessors : NO_INTS;
  if (numbers.count > 1)
    print_format(printer, "  // %d preds: ", numbers.count);
  else if (numbers.count)
    print_text(printer, "  // pred: ");
  else if (!block_is_entry(block))
    print_text(printer, "  // no predecessors");
  for (int i = 0; i < numbers.count; i++)
    print_format(printer, "%s^bb%d", i ? ", " : "", (int)numbers.items[i]);
}

static void print_label(Printer *printer, const Block *block) {
  print_newline(printer);
  print_successor(printer, block);
  for (int i = 0; i < block->args.count; i++) {
    print_text(printer, i ? ", " : "(");
    print_argument(printer, block_arg(block, i), NULL);
  }
  print_text(printer, block->args.count ? "):" : ":");
  print_predecessors(printer, block);
}

static void print_block(Printer *printer, const Block *block, int flags) {
  if (!block_is_entry(block) || (block->args.count && !(flags & REGION_WITHOUT_ARGUMENTS)) ||
      (!block->first && flags & REGION_WITH_EMPTY_BLOCK))
    print_label(printer, block);
  printer->indent += INDENT;
  FOR_OPS(op, block) {
    if (flags & REGION_WITHOUT_TERMINATOR && !op->next && op_has_trait(op, TRAIT_TERMINATOR)) break;
    print_newline(printer);
    print_op(printer, op, block_parent(block));
    printer_drain(printer);
  }
  printer->indent -= INDENT;
}

void print_region(Printer *printer, const Region *region, int flags) {
  if (printer->options.skip_regions) {
    print_text(printer, "{...}");
    return;
  }
  print_char(printer, '{');
  FOR_BLOCKS(block, region) print_block(printer, block, block_is_entry(block) ? flags : 0);
  print_newline(printer);
  print_char(printer, '}');
}

static bool is_property(const OpInfo *info, const char *name) {
  if (info->traits & TRAIT_NO_PROPERTIES) return false;
  const AttrDecl *decl = attr_decl(info, name);
  if (decl) return decl->role != ATTR_DERIVED;
  return (info->traits & TRAIT_OPERAND_SEGMENTS && strcmp(name, "operandSegmentSizes") == 0) ||
         (info->traits & TRAIT_RESULT_SEGMENTS && strcmp(name, "resultSegmentSizes") == 0);
}

// Either the properties or the other attributes.
static void print_generic_attrs(Printer *printer, const Op *op, bool properties) {
  bool any = false;
  FOR_EACH(entry, op->attrs->entries) {
    if (is_property(op->info, entry.name) != properties) continue;
    print_text(printer, any ? ", " : properties ? " <{" : " {");
    printer_entry(printer, entry);
    any = true;
  }
  if (any) print_text(printer, properties ? "}>" : "}");
}

void print_generic_op(Printer *printer, Op *op) {
  print_string(printer, str(op_name(op)));
  print_generic_body(printer, op);
}

void print_generic_body(Printer *printer, Op *op) {
  print_char(printer, '(');
  print_values(printer, op->operands);
  print_char(printer, ')');
  for (int i = 0; i < op->successors.count; i++) {
    print_text(printer, i ? ", " : "[");
    print_successor(printer, op->successors.items[i]);
  }
  if (op->successors.count) print_char(printer, ']');
  print_generic_attrs(printer, op, true);
  for (int i = 0; i < op->regions.count; i++) {
    print_text(printer, i ? ", " : " (");
    print_region(printer, op_region(op, i), REGION_WITH_EMPTY_BLOCK);
  }
  if (op->regions.count) print_char(printer, ')');
  print_generic_attrs(printer, op, false);
  print_text(printer, " : ");
  print_functional_type(printer, op);
}

// Directly in a function the prefix `func.` is left out, and `builtin.` in a module or at the top.
static Str custom_name(const Op *op, const Op *parent) {
  Str name = str(op_name(op));
  if (!parent || strcmp(op_name(parent), "builtin.module") == 0)
    str_consume(&name, "builtin.");
  else if (strcmp(op_name(parent), "func.func") == 0)
    str_consume(&name, "func.");
  return name;
}

static void print_op(Printer *printer, Op *op, const Op *parent) {
  printer_result_names(printer, op);
  if (op->info->hooks->print && !printer->options.generic) {
    print_str(printer, custom_name(op, parent));
    op->info->hooks->print(printer, op);
  } else {
    print_generic_op(printer, op);
  }
  printer_trailing_loc(printer, op->loc, true);
}

static void print_document(Buffer *out, FILE *stream, Op *op, PrintOptions options) {
  Arena *arena = arena_create(op->context->arena);
  Buffer pending = {.arena = arena};
  Printer printer = {.context = op->context,
                     .arena = arena,
                     .out = out ? out : &pending,
                     .stream = stream,
                     .options = options,
                     .blocks = {.arena = arena},
                     .loc_aliases = {.arena = arena},
                     .aliased_locs = {.arena = arena},
                     .weight_aliases = {.arena = arena}};
  if (options.share_weights) printer_weight_aliases(&printer, op);
  printer_assign_names(&printer, op);
  print_op(&printer, op, NULL);
  print_char(&printer, '\n');
  printer_loc_aliases(&printer);
  if (stream) printer_flush(&printer);
  arena_destroy(arena);
}

void text_print(Buffer *out, Op *op, PrintOptions options) {
  print_document(out, NULL, op, options);
}

void text_write(FILE *stream, Op *op, PrintOptions options) {
  print_document(NULL, stream, op, options);
}
