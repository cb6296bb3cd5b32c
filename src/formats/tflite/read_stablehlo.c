// The STABLEHLO_* builtins that are read as ops of other dialects. A composite becomes a call of
// its decomposition: its name and its attributes matter only to delegates.
#include "dialects/stablehlo/build.h"
#include "dialects/tf/ids.h"
#include "formats/tflite/reader.h"

typedef struct {
  Reader *reader;
  Builder *builder;
  FlatTable options;
  Values operands;
  Types results;
  Values values; // Its results, once it has been read.
} Operator;

static Ints option_ints(const Operator *node, int slot) {
  return flat_ints(node->reader->arena, node->options, slot, DT_I64);
}

// NULL for a list that is left out.
static Attr optional_list(const Operator *node, int slot) {
  Ints values = option_ints(node, slot);
  return values.count ? hlo_list(node->reader->context, values) : NULL;
}

static Attr list(const Operator *node, int slot) {
  return hlo_list(node->reader->context, option_ints(node, slot));
}

// The operand, and a value that LiteRT takes from a tensor of any shape.
static Values with_scalar(const Operator *node) {
  Value **operands = node->operands.items;
  if (operands[1]->type->rank) operands[1] = tfl_reshape(node->builder, operands[1], NO_INTS);
  return node->operands;
}

// The three lists from `slot` on, and the axis that follows them.
static IndexAxes index_axes(const Operator *node, int slot) {
  return (IndexAxes){option_ints(node, slot), option_ints(node, slot + 1),
                     .index_map = option_ints(node, slot + 2),
                     .vector_axis = flat_int(node->options, slot + 3, DT_I64, 0)};
}

static Op *add_op(Operator *node, OpId id, Values operands, NamedAttrs attrs) {
  Op *op = build_op(node->builder, id, operands, node->results, attrs);
  node->values = op->results;
  return op;
}

static OpId combiner_of(const Builtin *builtin) {
  switch (builtin ? builtin->id : 0) {
  case OP_TFL_add:
  case OP_TFL_stablehlo_add: return OP_STABLEHLO_add;
  case OP_TFL_mul:
  case OP_TFL_stablehlo_multiply: return OP_STABLEHLO_multiply;
  case OP_TFL_maximum:
  case OP_TFL_stablehlo_maximum: return OP_STABLEHLO_maximum;
  case OP_TFL_minimum:
  case OP_TFL_stablehlo_minimum: return OP_STABLEHLO_minimum;
  case OP_TFL_logical_and:
  case OP_TFL_stablehlo_and: return OP_STABLEHLO_and;
  case OP_TFL_logical_or: return OP_STABLEHLO_or;
  default: return 0;
  }
}

// LiteRT does not run the subgraph of a reduction or a scatter, but goes by the kind of its one
// operator. With none, a scatter takes the update.
static bool with_combiner(const Operator *node, int slot, Op *op) {
  Reader *reader = node->reader;
  FlatTable subgraph = flat_at(reader->subgraphs, flat_int(node->options, slot, DT_I32, 0));
  FlatTables operators = flat_tables(subgraph, SUBGRAPH_OPERATORS);
  if (!operators.count && op->id == OP_STABLEHLO_scatter) {
    Builder body = hlo_open_region(op, 0, VALUES(op_result(op, 0), op_result(op, 0)));
    hlo_return(&body, VALUES(block_arg(body.block, 1)));
    return true;
  }
  OpId combiner = operators.count == 1
                      ? combiner_of(builtin_of_code(operator_code(reader, flat_at(operators, 0))))
                      : 0;
  if (!combiner)
    return fail(reader->error, "the body of its %s is no single sum, product or extreme",
                op_name(op));
  hlo_combine_in_region(op, 0, combiner);
  return true;
}

static bool read_pad(Operator *node) {
  return add_op(node, OP_STABLEHLO_pad, with_scalar(node),
                ATTRS({"edge_padding_low", list(node, 0)}, {"edge_padding_high", list(node, 1)},
                      {"interior_padding", list(node, 2)}));
}

static bool read_gather(Operator *node) {
  Attr axes = hlo_index_attr(node->reader->context, OP_STABLEHLO_gather, index_axes(node, 0));
  return add_op(node, OP_STABLEHLO_gather, node->operands,
                ATTRS({"dimension_numbers", axes}, {"slice_sizes", list(node, 4)}));
}

static bool read_scatter(Operator *node) {
  Attr axes = hlo_index_attr(node->reader->context, OP_STABLEHLO_scatter, index_axes(node, 1));
  return with_combiner(node, 6,
                       add_op(node, OP_STABLEHLO_scatter, node->operands,
                              ATTRS({"scatter_dimension_numbers", axes})));
}

static bool read_reduce_window(Operator *node) {
  Ints pads = option_ints(node, 4);
  if (pads.count % 2) return fail(node->reader->error, "its padding is no list of pairs");
  Type pairs = type_tensor(type_of_dtype(node->reader->context, DT_I64), INTS(pads.count / 2, 2));
  NamedAttrs attrs = ATTRS(
      {"window_dimensions", list(node, 0)}, {"window_strides", optional_list(node, 1)},
      {"base_dilations", optional_list(node, 2)}, {"window_dilations", optional_list(node, 3)},
      {"padding", pads.count ? attr_dense_ints(pairs, pads) : NULL});
  return with_combiner(node, 5, add_op(node, OP_STABLEHLO_reduce_window, with_scalar(node), attrs));
}

static bool read_composite(Operator *node) {
  return call_subgraph(node->reader, node->builder, flat_int(node->options, 1, DT_I32, 0),
                       node->operands, node->results, &node->values);
}

// The operands after the index are for the branches.
static bool read_case(Operator *node) {
  Reader *reader = node->reader;
  Value *index = node->operands.items[0];
  Values passed = SUBLIST(node->operands, 1, node->operands.count - 1);
  if (index->type->rank) index = tfl_reshape(node->builder, index, NO_INTS);
  Op *choice = add_op(node, OP_TF_CaseRegion, VALUES(index),
                      ATTRS({"is_stateless", attr_bool(reader->context, false)}));
  FOR_EACH(branch, flat_ints(reader->arena, node->options, 0, DT_I32)) {
    Block *block = region_add_block(reader->context, op_add_region(choice), NO_TYPES);
    Builder builder = builder_at_end(block, choice->loc);
    Values values;
    if (!call_subgraph(reader, &builder, branch, passed, node->results, &values)) return false;
    build_op(&builder, OP_TF_Yield, values, NO_TYPES, NO_ATTRS);
    // Each branch copies the operands and the results.
    reader->file.allowance -= passed.count + node->results.count;
    if (reader->file.allowance < 0) return false;
  }
  return choice->regions.count || fail(reader->error, "it has no branches");
}

typedef struct StablehloBuiltin {
  int code, options_type;
  bool (*read)(Operator *node);
  int operand_count;
  bool is_variadic; // It may have more operands, and any number of results.
} StablehloBuiltin;

static const StablehloBuiltin builtins[] = {
    {190, SECOND_OPTIONS + 7, read_scatter, 3, false},
    {195, SECOND_OPTIONS + 10, read_pad, 2, false},
    {198, SECOND_OPTIONS + 13, read_reduce_window, 2, false},
    {201, SECOND_OPTIONS + 16, read_gather, 2, false},
    {206, SECOND_OPTIONS + 21, read_composite, 0, true},
    {209, SECOND_OPTIONS + 23, read_case, 1, true},
};

const StablehloBuiltin *stablehlo_builtin_of_code(int64_t code) {
  for (int i = 0; i < COUNT_OF(builtins); i++)
    if (builtins[i].code == code) return &builtins[i];
  return NULL;
}

bool read_stablehlo_builtin(Reader *reader, Builder *builder, const StablehloBuiltin *builtin,
                            FlatTable table, Values operands, Types results, Values *values) {
  Operator node = {reader, builder, operator_options(table, builtin->options_type), operands,
                   .results = results};
  bool fits = builtin->is_variadic ? operands.count >= builtin->operand_count
                                   : operands.count == builtin->operand_count && results.count == 1;
  FOR_EACH(operand, operands) fits = fits && !is_none(operand);
  if (!fits || !node.options.at)
    return fail(reader->error, "its %s lacks options, or has the wrong operands or results",
                unread_builtin_name(reader->arena, builtin->code));
  bool is_read = builtin->read(&node);
  *values = node.values;
  return is_read;
}
