// Writes the ops of a module, and then the file. read.c says how values are numbered.
//
// An op of CHLO or of the checks keeps its own dialect and builtin types, between casts.
#include "dialects/func/func.h"
#include "formats/bytecode/writer.h"

// The ops of one block, whose number is known only once they are written.
typedef struct {
  Buffer bytes;
  int64_t op_count;
  int64_t next_value;
} BlockCode;

// An op as it is stored. Its lists hold indices.
typedef struct {
  const char *name;
  int64_t loc, attrs, properties; // The last two are -1 where absent.
  Ints results, operands;
  int region_count;
} OpCode;

static void put_list(Buffer *out, Ints list) {
  if (list.count) put_number(out, list.count);
  FOR_EACH(item, list) put_number(out, item);
}

static void put_op(Writer *writer, BlockCode *block, OpCode op) {
  Buffer *out = &block->bytes;
  put_number(out, intern_string(writer->arena, &writer->op_names, str(op.name)));
  buffer_putc(out,
              (char)((op.attrs >= 0 ? HAS_ATTRS : 0) | (op.properties >= 0 ? HAS_PROPERTIES : 0) |
                     (op.results.count ? HAS_RESULTS : 0) | (op.operands.count ? HAS_OPERANDS : 0) |
                     (op.region_count ? HAS_REGIONS : 0)));
  put_number(out, op.loc);
  if (op.attrs >= 0) put_number(out, op.attrs);
  if (op.properties >= 0) put_number(out, op.properties);
  put_list(out, op.results);
  put_list(out, op.operands);
  block->op_count++;
}

static void put_section_head(Buffer *out, SectionId id, size_t size) {
  buffer_putc(out, (char)id);
  put_number(out, size);
}

static void put_section(Buffer *out, SectionId id, Buffer *content) {
  put_section_head(out, id, content->size);
  buffer_append(out, buffer_str(content));
}

static Str vhlo_name_of(const Op *op) {
  bool is_of_vhlo =
      op_in_dialect(op, "stablehlo") || op_in_dialect(op, "mhlo") || op_in_dialect(op, "func");
  return str(is_of_vhlo ? op_short_name(op) : "");
}

static bool is_between_casts(const Op *op) {
  return (op_in_dialect(op, "chlo") || op_in_dialect(op, "check")) && !op->regions.count;
}

static void need_release(Writer *writer, int release) {
  writer->needed = (int)max_int(writer->needed, release);
}

// A default that the op spells out is also put in the dictionary. To other readers that is the same
// property once more, and ours then keeps it, so that the module comes back as it was.
static void encode_vhlo_attrs(Writer *writer, const Op *op, const VhloOp *kind, OpCode *code) {
  Arena *arena = writer->arena;
  int version = kind->second_version && writer->release >= kind->second_version ? 2 : 1;
  code->name = format(arena, "vhlo.%s_v%d", op_short_name(op), version);
  Attr others = vhlo_loose_attrs(arena, op);
  if (!others) {
    cannot_write(writer, "an attribute is malformed");
    return;
  }
  Strs stored = vhlo_properties(arena, kind, version);
  Buffer properties = {.arena = arena};
  FOR_EACH(name, vhlo_properties(arena, kind, 2)) {
    Attr given = dict_get(others, name.data), absent = vhlo_default(arena, op, name.data);
    Attr value = given ? given : absent;
    bool is_stored = strs_find(stored, name) >= 0, is_api = str_is(name, "api_version");
    if (!value) {
      cannot_write(writer, format(arena, "it lacks '%s'", name.data));
      return;
    }
    bool is_empty = attr_is(value, ATTR_DENSE_ARRAY) && !dense_count(value);
    if (!is_stored && value != absent && !is_empty) need_release(writer, kind->second_version);
    if (!is_stored || value != absent || is_api) others = dict_with(others, name.data, NULL);
    if (is_stored && writer->version < SINCE_PROPERTIES)
      others = dict_with(others, name.data, value);
    else if (is_stored)
      put_number(&properties,
                 is_api ? encode_api_version(writer, value) : encode_attr(writer, value, AS_VHLO));
  }
  if (properties.size)
    code->properties = intern_string(arena, &writer->properties, buffer_str(&properties));
  if (others->entries.count) code->attrs = encode_dictionary(writer, others->entries, AS_VHLO);
}

// Gives the number of the result.
static int64_t put_cast(Writer *writer, BlockCode *block, int64_t loc, int64_t operand, Type type,
                        Flavour flavour) {
  put_op(writer, block,
         (OpCode){"builtin.unrealized_conversion_cast", loc, -1, -1,
                  INTS(encode_type(writer, type, flavour)), INTS(operand), 0});
  return block->next_value++;
}

static void put_regions(Writer *writer, BlockCode *block, const Op *op, int64_t first_value);

// NOLINTBEGIN(misc-no-recursion): regions nest only so deep.
// `end` follows the numbers that the block has reserved.
static void write_op(Writer *writer, BlockCode *block, const Op *op, int64_t end) {
  writer->op = op;
  const VhloOp *kind = vhlo_op_named(vhlo_name_of(op));
  bool has_casts = is_between_casts(op);
  OpCode code = {op_name(op), encode_loc(writer, op->loc), -1, -1,
                 .region_count = op->regions.count};
  if (kind)
    encode_vhlo_attrs(writer, op, kind, &code);
  else if (!has_casts && op->id != OP_BUILTIN_module)
    cannot_write(writer, "VHLO has no such op");
  else if (op->attrs->entries.count)
    code.attrs = encode_dictionary(writer, op->attrs->entries, AS_BUILTIN);
  if (has_casts) need_release(writer, MIXED_DIALECTS_RELEASE);
  FOR_EACH(operand, op->operands) {
    int64_t number = map_get_index(&writer->numbers, operand);
    if (has_casts) number = put_cast(writer, block, code.loc, number, operand->type, AS_BUILTIN);
    vec_push(writer->arena, &code.operands, number);
  }
  FOR_EACH(result, op->results) {
    vec_push(writer->arena, &code.results,
             encode_type(writer, result->type, has_casts ? AS_BUILTIN : AS_VHLO));
    map_put_index(&writer->numbers, result, block->next_value++);
  }
  put_op(writer, block, code);
  if (op->regions.count) put_regions(writer, block, op, end);
  FOR_EACH(result, has_casts ? op->results : NO_VALUES) {
    int64_t number = map_get_index(&writer->numbers, result);
    map_put_index(&writer->numbers, result,
                  put_cast(writer, block, code.loc, number, result->type, AS_VHLO));
  }
}

static void put_region(Writer *writer, Buffer *out, const Region *region, int64_t first_value) {
  const Block *block = region->first;
  put_number(out, block != NULL);
  if (!block) return;
  if (block->next) cannot_write(writer, "a region has several blocks");
  int64_t value_count = block->args.count;
  FOR_OPS(op, block)
    value_count +=
        op->results.count + (is_between_casts(op) ? op->operands.count + op->results.count : 0);
  BlockCode code = {{.arena = writer->arena}, 0, first_value};
  if (block->args.count) put_number(&code.bytes, block->args.count);
  FOR_EACH(arg, block->args) {
    bool needs_loc = writer->version < SINCE_OPTIONAL_ARG_LOCATIONS;
    put_number(&code.bytes, encode_type(writer, arg->type, AS_VHLO) << !needs_loc);
    if (needs_loc) put_number(&code.bytes, encode_loc(writer, loc_unknown()));
    map_put_index(&writer->numbers, arg, code.next_value++);
  }
  if (block->args.count && writer->version >= SINCE_USE_LIST_ORDERS)
    buffer_putc(&code.bytes, 0); // None follow.
  FOR_OPS(op, block) write_op(writer, &code, op, first_value + value_count);
  put_number(out, value_count);
  put_number(out, code.op_count << 1 | (block->args.count > 0));
  buffer_append(out, buffer_str(&code.bytes));
}

static void put_regions(Writer *writer, BlockCode *block, const Op *op, int64_t first_value) {
  bool is_isolated = op_has_trait(op, TRAIT_ISOLATED);
  bool has_section = is_isolated && writer->version >= SINCE_NESTED_SECTIONS;
  Buffer section = {.arena = writer->arena};
  put_number(&block->bytes, op->regions.count << 1 | is_isolated);
  FOR_EACH(region, op->regions)
    put_region(writer, has_section ? &section : &block->bytes, region,
               is_isolated ? 0 : first_value);
  if (has_section) put_section(&block->bytes, SECTION_IR, &section);
}
// NOLINTEND(misc-no-recursion)

// The tables. Each op name and each entry is a group of its own.

static Buffer dialects_section(Writer *writer) {
  Arena *arena = writer->arena;
  Buffer names = {.arena = arena}, out = {.arena = arena};
  FOR_EACH(name, writer->op_names.list) {
    size_t dot = strcspn(name.data, ".");
    put_number(&names, intern_string(arena, &writer->dialects, str_slice(name, 0, dot)));
    put_number(&names, 1);
    // The flag says that the op is registered, and so may have properties.
    int64_t index = intern_string(arena, &writer->strings, str_slice(name, dot + 1, name.size));
    put_number(&names, writer->version >= SINCE_PROPERTIES ? index << 1 | 1 : index);
  }
  put_number(&out, writer->dialects.list.count);
  FOR_EACH(dialect, writer->dialects.list)
    put_number(&out, intern_string(arena, &writer->strings, dialect)
                         << (writer->version >= SINCE_DIALECT_VERSIONS)); // Without one.
  if (writer->version >= SINCE_OPTIONAL_ARG_LOCATIONS)
    put_number(&out, writer->op_names.list.count);
  buffer_append(&out, buffer_str(&names));
  return out;
}

static size_t entry_size(EncodedEntry entry) {
  return entry.fields.size + (entry.elements ? blob_size(entry.elements) : 0);
}

static Buffer sizes_section(Writer *writer, size_t *total) {
  Buffer out = {.arena = writer->arena};
  const EntryTable *tables[] = {&writer->attrs, &writer->types};
  for (int i = 0; i < 2; i++) put_number(&out, tables[i]->entries.count);
  for (int i = 0; i < 2; i++) {
    FOR_EACH(entry, tables[i]->entries) {
      put_number(&out, entry.dialect);
      put_number(&out, 1);
      put_number(&out, entry_size(entry) << 1 | !entry.is_text);
      *total += entry_size(entry);
    }
  }
  return out;
}

static Buffer strings_section(Writer *writer) {
  Buffer out = {.arena = writer->arena};
  Strs strings = writer->strings.list;
  put_number(&out, strings.count);
  for (int i = strings.count - 1; i >= 0; i--) put_number(&out, strings.items[i].size + 1);
  FOR_EACH(text, strings) {
    buffer_append(&out, text);
    buffer_putc(&out, 0);
  }
  return out;
}

static Buffer properties_section(Writer *writer) {
  Buffer out = {.arena = writer->arena};
  put_number(&out, writer->properties.list.count);
  FOR_EACH(blob, writer->properties.list) {
    put_number(&out, blob.size);
    buffer_append(&out, blob);
  }
  return out;
}

// The entries come last, so that each weight goes straight from the IR into the file.
static void write_file(Writer *writer, Buffer *ir, ByteSink *out) {
  Buffer head = {.arena = writer->arena};
  size_t entries_size = 0;
  buffer_puts(&head, BYTECODE_MAGIC);
  put_number(&head, writer->version);
  buffer_printf(&head, "StableHLO_v%d.%d.0", writer->release / 100, writer->release % 100);
  buffer_putc(&head, 0);
  put_section(&head, SECTION_DIALECTS, (Buffer[]){dialects_section(writer)});
  put_section(&head, SECTION_ENTRY_SIZES, (Buffer[]){sizes_section(writer, &entries_size)});
  put_section(&head, SECTION_IR, ir);
  put_section(&head, SECTION_STRINGS, (Buffer[]){strings_section(writer)});
  if (writer->version >= SINCE_PROPERTIES)
    put_section(&head, SECTION_PROPERTIES, (Buffer[]){properties_section(writer)});
  put_section_head(&head, SECTION_ENTRIES, entries_size);
  sink_expect(out, head.size + entries_size);
  sink_write(out, buffer_str(&head));
  Arena *scratch = arena_create(writer->arena);
  FOR_EACH(entry, writer->attrs.entries) {
    sink_write(out, buffer_str(&entry.fields));
    if (entry.elements) write_blob(scratch, entry.elements, out);
    arena_reset(scratch);
  }
  FOR_EACH(entry, writer->types.entries) sink_write(out, buffer_str(&entry.fields));
}

static int bytecode_version(int release) {
  return release < 10   ? 0
         : release < 12 ? 1
         : release < 14 ? 3
         : release < 15 ? 4
                        : NEWEST_BYTECODE;
}

static Writer writer_create(Context *context, Arena *arena, int release) {
  PtrMap map = {.arena = arena};
  StringTable strings = {.indices = {{.arena = arena}}};
  EntryTable entries = {.indices = {map, map}};
  Writer writer = {context,
                   arena,
                   release,
                   release,
                   bytecode_version(release),
                   .strings = strings,
                   .dialects = strings,
                   .op_names = strings,
                   .properties = strings,
                   .attrs = entries,
                   .types = entries,
                   .locations = map,
                   .numbers = map};
  // An entry's flavour is then the index of its dialect.
  intern_string(arena, &writer.dialects, str("builtin"));
  intern_string(arena, &writer.dialects, str("vhlo"));
  return writer;
}

// The release decides the version of each op, so the ops are written again if it proves too old.
static bool write_from_release(Op *module, int release, ByteSink *out) {
  Arena *arena = arena_create(module->context->arena);
  Writer writer = {.needed = release};
  BlockCode top;
  do {
    arena_reset(arena);
    writer = writer_create(module->context, arena, writer.needed);
    top = (BlockCode){.bytes = {.arena = arena}};
    put_number(&top.bytes, 1 << 1); // One op, and no arguments.
    write_op(&writer, &top, module, 0);
  } while (!writer.has_failed && writer.needed > writer.release);
  if (!writer.has_failed) write_file(&writer, &top.bytes, out);
  arena_destroy(arena);
  return !writer.has_failed;
}

bool write_bytecode(Op *module, ByteSink *out) {
  return write_from_release(module, USUAL_RELEASE, out);
}

Attr bytecode_attr(Arena *arena, Op *module, Str release) {
  Strs parts = str_split(arena, release, '.');
  int64_t major, minor, number = USUAL_RELEASE;
  if (parts.count == 3 && str_to_int(parts.items[0], &major) &&
      str_to_int(parts.items[1], &minor) && major >= 0 && major < 100 && minor >= 0 && minor < 100)
    number = max_int(min_int((major * 100) + minor, NEWEST_RELEASE), OLDEST_RELEASE);
  ByteSink sink = {.buffer = {.arena = arena}};
  return write_from_release(module, (int)number, &sink)
             ? attr_str(module->context, buffer_str(&sink.buffer))
             : NULL;
}
