// MLRT's branches and loops, as tf.IfRegion, tf.CaseRegion and tf.WhileRegion.
#include "formats/mlrt/reader.h"

// Only the element types are known to hold for every branch and iteration.
static Types loose_types(Arena *arena, Values values) {
  Types types = {0};
  FOR_EACH(value, values)
    vec_push(arena, &types, type_unranked(type_element(tf_drop_subtypes(value->type))));
  return types;
}

static Values after(Values values, int count) {
  return SUBLIST(values, count, values.count - count);
}

static void build_yield(Builder *builder, Values values) {
  build_op(builder, OP_TF_Yield, values, NO_TYPES, NO_ATTRS);
}

bool trace_branch(Reader *reader, Builder *builder, const Op *op, Values operands,
                  Values *results) {
  Context *context = op->context;
  bool is_if = attr_decl(op->info, "a_true_fn");
  Attr sides[] = {op_attr(op, "a_true_fn"), op_attr(op, "b_false_fn")};
  Attrs branches = is_if ? (Attrs){sides, 2, 0} : op_attr(op, "branches")->items;
  Regions regions = {0};
  Values yielded = {0};
  FOR_EACH(branch, branches) {
    vec_push(reader->arena, &regions, region_create(context));
    Builder inner = builder_at_end(region_add_block(context, vec_last(regions), NO_TYPES), op->loc);
    if (!trace_call(reader, &inner, op, branch, cells_of(reader, after(operands, 1)), &yielded))
      return false;
    build_yield(&inner, yielded);
  }
  Value *selector = operands.items[0];
  OpState state = {
      .info = op_info_of(context, is_if ? OP_TF_IfRegion : OP_TF_CaseRegion),
      .loc = op->loc,
      .operands =
          VALUES(tf_cast_if_needed(builder, selector, type_with_dims(selector->type, NO_INTS))),
      .results = loose_types(reader->arena, yielded),
      .attrs = ATTRS({"is_stateless", attr_bool(context, false)}),
      .regions = regions,
  };
  *results = builder_insert(builder, op_create(context, &state))->results;
  return true;
}

// A loop that goes on while the first of its variables is true. `body` builds in its body.
static Op *start_loop(Reader *reader, Builder *builder, Values variables, Builder *body) {
  Context *context = builder->context;
  Types types = loose_types(reader->arena, variables);
  Op *loop = build_op(
      builder, OP_TF_WhileRegion, variables, types,
      ATTRS({"is_stateless", attr_bool(context, false)}, {"shape_invariant", attr_unit(context)}));
  Builder cond = builder_at_end(region_add_block(context, op_region(loop, 0), types), loop->loc);
  Type boolean = type_scalar_tensor(type_of_dtype(context, DT_BOOL));
  build_yield(&cond, VALUES(build(&cond, OP_TF_ToBool, VALUES(block_arg(cond.block, 0)), boolean,
                                  NO_ATTRS)));
  *body = builder_at_end(region_add_block(context, op_region(loop, 1), types), loop->loc);
  return loop;
}

// The values, with the last one first or the first one last.
static Values rotated(Arena *arena, Values values, int start) {
  Values result = {0};
  vec_extend(arena, &result, after(values, start));
  vec_extend(arena, &result, SUBLIST(values, 0, start));
  return result;
}

bool trace_while(Reader *reader, Builder *builder, const Op *op, Values operands, Values *results) {
  Builder body;
  Op *loop = start_loop(reader, builder, operands, &body);
  Values next;
  if (!trace_call(reader, &body, op, op_attr(op, "body_fn"),
                  cells_of(reader, after(body.block->args, 1)), &next))
    return false;
  if (next.count != operands.count) return op_error(op, "must end its results in a predicate");
  build_yield(&body, rotated(reader->arena, next, next.count - 1));
  *results = rotated(reader->arena, loop->results, 1);
  return true;
}

// Appends a future of each value, and after each a promise of the next, which `promised` lists too.
static void add_channels(Reader *reader, Values values, Cells *args, Cells *promised) {
  FOR_EACH(value, values) {
    vec_push(reader->arena, args, new_cell(reader, value));
    vec_push(reader->arena, args, new_cell(reader, NULL));
    vec_push(reader->arena, promised, vec_last(*args));
  }
}

// Traces one iteration, and appends to `next` what it has promised.
static bool trace_iteration(Reader *reader, Builder *body, const Op *op, Cells args, Cells promised,
                            Values *next) {
  if (!trace_call(reader, body, op, op_attr(op, "body_fn"), args, &(Values){0})) return false;
  FOR_EACH(cell, promised) {
    if (!cell->tensor) return op_error(op, "has a body that does not keep all its promises");
    vec_push(reader->arena, next, cell->tensor);
  }
  return true;
}

bool trace_async_while(Reader *reader, Builder *builder, const Op *op, Values operands,
                       Values *results) {
  Arena *arena = reader->arena;
  int64_t invariant_count = op_int(op, "invariant_size");
  if (invariant_count < 0 || invariant_count >= operands.count)
    return op_error(op, "has more invariants than arguments");
  int changing_count = operands.count - (int)invariant_count;
  Values invariants = after(operands, changing_count), next = {0};
  Builder body;
  Op *loop = start_loop(reader, builder, SUBLIST(operands, 0, changing_count), &body);
  Cells args = {0}, promised = {0};
  vec_push(arena, &args, new_cell(reader, NULL));
  vec_push(arena, &promised, vec_last(args));
  add_channels(reader, after(body.block->args, 1), &args, &promised);
  vec_extend(arena, &args, cells_of(reader, invariants));
  if (!trace_iteration(reader, &body, op, args, promised, &next)) return false;
  build_yield(&body, next);
  vec_extend(arena, results, loop->results);
  vec_extend(arena, results, invariants);
  return true;
}

bool trace_map_fn(Reader *reader, Builder *builder, const Op *op, Values operands,
                  Values *results) {
  Arena *arena = reader->arena;
  int64_t list_count = op_int(op, "num_tensor_list_or_flow_in");
  if (list_count < 0 || list_count >= operands.count)
    return op_error(op, "has more lists than arguments");
  Value *count = operands.items[0], *zero = tf_const_int(builder, DT_I32, 0);
  if (type_dtype(count->type) != DT_I32) return op_error(op, "must count its iterations in i32");
  Values variables = {0}, next = {0};
  vec_extend(arena, &variables, VALUES(tf_binary(builder, OP_TF_Less, zero, count), zero));
  vec_extend(arena, &variables, SUBLIST(operands, 1, (int)list_count));
  Builder body;
  Op *loop = start_loop(reader, builder, variables, &body);
  Value *index = block_arg(body.block, 1);
  Value *next_index = tf_binary(&body, OP_TF_AddV2, index, tf_const_int(&body, DT_I32, 1));
  vec_extend(arena, &next, VALUES(tf_binary(&body, OP_TF_Less, next_index, count), next_index));
  Cells args = {0}, promised = {0};
  add_channels(reader, after(body.block->args, 2), &args, &promised);
  vec_extend(arena, &args, cells_of(reader, VALUES(index, index)));
  vec_extend(arena, &args, cells_of(reader, after(operands, 1 + (int)list_count)));
  if (!trace_iteration(reader, &body, op, args, promised, &next)) return false;
  build_yield(&body, next);
  *results = after(loop->results, 2);
  return true;
}
