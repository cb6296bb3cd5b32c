// Refines the types of values throughout a module: through ops, calls, branches and loops, and with
// the help of the small constants and partly known shapes that the program computes.
//
//   func @f(%x: tensor<?x4xf32>) -> tensor<*xf32> {      ... -> tensor<4x?xf32> {
//     %0 = "tf.Transpose"(%x, %perm) -> tensor<*xf32>  =>    ... -> tensor<4x?xf32>
//
// A function with one use is visited from its caller. The others are visited in rounds, which go
// down and up the call graph by turns until nothing changes.
#include "passes/tf/shapes/inferrer.h"

// Loops are solved by trial, and a loop's trials repeat those of the loops within it.
enum { VISITS_PER_OP = 64 };

static Op *sole_return(const Op *func) {
  Op *found = NULL;
  FOR_BLOCKS(block, op_region(func, 0)) {
    if (!op_is(block->last, OP_FUNC_return)) continue;
    if (found) return NULL;
    found = block->last;
  }
  return found;
}

static void take_stock(Inferrer *inferrer, const Op *module) {
  FOR_NESTED_OPS(op, module) {
    inferrer->fuel += VISITS_PER_OP;
    if (op->id != OP_TF_VarHandleOp) continue;
    Attr name = op_attr(op, "shared_name");
    int64_t count = max_int(map_get_index(&inferrer->handle_counts, name), 0);
    map_put_index(&inferrer->handle_counts, name, count + 1);
  }
}

static bool run_round(Inferrer *inferrer, bool is_upward) {
  int count = inferrer->calls.nodes.count, changes = inferrer->changes.count;
  for (int i = 0; i < count; i++) {
    Function *function = &inferrer->functions[is_upward ? count - 1 - i : i];
    if (!function->is_entered) refine_args_from_uses(inferrer, function);
    infer_function(inferrer, function);
  }
  bool is_unsettled = inferrer->changes.count != changes;
  for (int i = 0; i < count; i++) is_unsettled |= inferrer->functions[i].is_stale;
  return is_unsettled;
}

void infer_module(Op *module, Op *entry, Types entry_args, const Inferrer *settings) {
  Arena *arena = arena_create(settings->arena);
  Inferrer inferrer = {.knowledge = knowledge_of_facts,
                       .arena = arena,
                       .scratch = arena_create(arena),
                       .calls = call_graph_of(arena, module),
                       .facts = {.arena = arena},
                       .measured_at = {.arena = arena},
                       .queried_lists = {.arena = arena},
                       .handle_counts = {.arena = arena},
                       .depth = settings->depth,
                       .max_rounds = settings->max_rounds,
                       .solve_loops = settings->solve_loops};
  take_stock(&inferrer, module);
  inferrer.functions = NEW_ARRAY(arena, Function, inferrer.calls.nodes.count);
  FOR_EACH(node, inferrer.calls.nodes) {
    inferrer.functions[node->position] =
        (Function){.node = node, .sole_return = sole_return(node->func), .is_stale = true};
  }
  for (int i = 0; i < entry_args.count; i++)
    refine(&inferrer, block_arg(func_body(entry), i), entry_args.items[i]);
  for (int64_t round = 0; round < inferrer.max_rounds; round++)
    if (!run_round(&inferrer, round % 2)) break;
  commit_types(&inferrer);
  arena_destroy(arena);
}

static bool parse_shape(Arena *arena, Str text, Ints *dims) {
  FOR_EACH(item, str_split(arena, text, ',')) {
    int64_t dim = DYNAMIC;
    if (!str_is(str_trim(item), "?") && (!str_to_int(str_trim(item), &dim) || dim < DYNAMIC))
      return false;
    vec_push(arena, dims, dim);
  }
  return true;
}

static bool read_given_shapes(PassRun *run, Op *main, Types *types) {
  Strs shapes = str_split(run->scratch, str(option_string(run, "input-arg-shapes")), ':');
  FOR_EACH(shape, shapes) {
    if (str_is(shape, "*"))
      return op_report(run->op, SEVERITY_ERROR, "Missing input argument shapes");
  }
  if (!shapes.count) return true;
  if (!op_is(main, OP_FUNC_func) || !func_body(main))
    return op_report(run->op, SEVERITY_ERROR,
                     "Input shapes provided but no `main` function found.");
  Values args = func_body(main)->args;
  if (shapes.count != args.count)
    return op_error(main, "has %d arguments, but %d shapes are given", args.count, shapes.count);
  FOR_EACH(arg, args) {
    Str shape = shapes.items[arg->index];
    Ints dims = {0};
    if (!type_is_tensor(arg->type) || !parse_shape(run->scratch, shape, &dims) ||
        !shapes_compatible(arg->type, type_with_dims(arg->type, dims)))
      return op_error(main, "argument #%d of type '%s' cannot have the shape '%.*s'", arg->index,
                      type_text(arg->type), STR_ARG(shape));
    vec_push(run->scratch, types, type_with_dims(arg->type, dims));
  }
  return true;
}

static bool run_shape_inference(PassRun *run) {
  Op *main = symbol_find(run->op, str("main"));
  Types main_args = {0};
  if (!read_given_shapes(run, main, &main_args)) return false;
  do
    infer_module(run->op, main, main_args,
                 &(Inferrer){.arena = run->scratch,
                             .max_rounds = option_int(run, "max-iterations"),
                             .solve_loops = option_flag(run, "solve-loops")});
  while (
      refine_call_modules(run->scratch, run->op, option_flag(run, "enable-stablehlo-propagation")));
  return true;
}

const Pass tf_shape_inference_pass = {
    .name = "tf-shape-inference",
    .summary = "Refine the shapes of values through ops, calls and control flow",
    .anchor = ON_MODULES,
    .options = PASS_OPTIONS(
        {"max-iterations", OPTION_INT, "10", "The most rounds over the call graph", NULL},
        {"input-arg-shapes", OPTION_STRING, NULL,
         "Shapes for the arguments of main, such as 1,?,3:4", NULL},
        {"enable-stablehlo-propagation", OPTION_FLAG, NULL,
         "Store the refined shapes in the modules of tf.XlaCallModule too", NULL},
        {"solve-loops", OPTION_FLAG, NULL,
         "Work out the shapes that hold in all iterations of a shape_invariant loop", NULL}),
    .run = run_shape_inference,
};
