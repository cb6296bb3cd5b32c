// The chain is a tree of a + (b - a) * t, with gathers from one table as its leaves, and perhaps a
// select of a filler at its root. As a loop, it would copy each gathered row and broadcast each t.
#include "runtime/tuned/interpolations.h"

#include "kernels/indexing.h"
#include "runtime/nested.h"
#include "runtime/tuned/indexing.h"

enum { MIN_LENGTH = 8, CORNERS = 1 << MAX_INTERPOLATION_DEPTH };

// Operands of the chain, in the order of Interpolation.
typedef struct {
  int depth, table, indices[CORNERS], shares[CORNERS], mask, filler;
  Indexing indexing;
} Tree;

static FusedStep *step_named(const Call *call, Steps steps, int value, const char *name) {
  FusedStep *step = value < call->in_count ? NULL : &steps.steps[value - call->in_count];
  return step && step_is(step, name) && !param_bool(step->call.params, "saturate") ? step : NULL;
}

// Whether the value is an operand that is the same along each row.
static bool is_per_row(const Call *call, int value) {
  return value < call->in_count &&
         (!call->in[value]->shape.rank || vec_last(dims_of(call->in[value])) == 1);
}

static bool match_leaf(Call *call, FusedStep *gather, int depth, int node, Tree *tree) {
  Indexing indexing = read_indexing(&gather->call);
  const Shape *shape = &gather->call.out[0]->shape;
  if (node == 1 << depth)
    tree->depth = depth, tree->table = gather->operands[0], tree->indexing = indexing;
  tree->indices[node - (1 << depth)] = gather->operands[1];
  return depth == tree->depth && gather->operands[0] == tree->table &&
         max_int(tree->table, gather->operands[1]) < call->in_count &&
         indexing.batches * indexing.rows == 1 && indexing.outside == tree->indexing.outside &&
         indexing.length == shape->dims[shape->rank - 1] && indexing.length >= MIN_LENGTH &&
         shape_equal(shape, &call->out[0]->shape);
}

static bool match_tree(Call *call, Steps steps, int value, int depth, int node, Tree *tree) {
  FusedStep *gather = step_named(call, steps, value, "exec.gather");
  if (gather) return depth && match_leaf(call, gather, depth, node, tree);
  const FusedStep *sum = step_named(call, steps, value, "exec.add");
  const FusedStep *product = sum ? step_named(call, steps, sum->operands[1], "exec.mul") : NULL;
  if (!product || depth == MAX_INTERPOLATION_DEPTH) return false;
  int side = is_per_row(call, product->operands[0]);
  const FusedStep *difference = step_named(call, steps, product->operands[side], "exec.sub");
  tree->shares[node] = product->operands[1 - side];
  return difference && difference->operands[1] == sum->operands[0] &&
         is_per_row(call, tree->shares[node]) &&
         match_tree(call, steps, sum->operands[0], depth + 1, 2 * node, tree) &&
         match_tree(call, steps, difference->operands[0], depth + 1, 2 * node + 1, tree);
}

static const void *for_each_row(Call *call, int operand) {
  Shape rows = call->out[0]->shape;
  rows.dims[rows.rank - 1] = 1;
  const Tensor *x = call->in[operand];
  if (tensor_count(x) == shape_count(&rows)) return x->data;
  return call_op(call, "exec.broadcast", NULL,
                 TENSORS(*x, list_tensor((Ints){rows.dims, rows.rank, 0})), x->dtype, NULL)
      .data;
}

static void interpolation_step(Call *call) {
  const Tree *tree = call->state;
  Interpolation own = {tree->depth, tree->indexing.count, tree->indexing.length,
                       call->in[tree->table]->data, .output = call->out[0]->data};
  for (int i = 0; i < 1 << tree->depth; i++) {
    own.positions[i] = resolve_positions(call, &tree->indexing, call->in[tree->indices[i]]);
    if (i) own.shares[i] = for_each_row(call, tree->shares[i]);
  }
  if (tree->mask >= 0)
    own.mask = for_each_row(call, tree->mask), own.filler = *(float *)call->in[tree->filler]->data;
  TUNED(call->cpu, interpolate)(call->cpu, &own);
}

bool plan_interpolation(Call *call, Steps steps) {
  if (call->out_count != 1 || call->out[0]->dtype != DT_F32 || !call->out[0]->shape.rank)
    return false;
  Tree tree = {.mask = -1};
  int root = (int)steps.results.items[0];
  const FusedStep *select = step_named(call, steps, root, "exec.select");
  if (select) {
    tree.mask = select->operands[0], root = select->operands[1], tree.filler = select->operands[2];
    if (!is_per_row(call, tree.mask) || tree.filler >= call->in_count ||
        tensor_count(call->in[tree.filler]) != 1)
      return false;
  }
  if (!match_tree(call, steps, root, 0, 1, &tree)) return false;
  call_step(call, interpolation_step, KEEP(call, tree), 0);
  return true;
}
