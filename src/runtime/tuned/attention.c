// Describes an `exec.attention` to the kernel. Its steps must be a product, arithmetic on the
// scores, a softmax and another product. Reshapes among them may regroup the heads and the queries.
#include "kernels/attention.h"

#include "runtime/bounds.h"
#include "runtime/tuned/contraction.h"
#include "runtime/tuned/loops.h"
#include "runtime/tuned/steps.h"
#include "runtime/tuned/tuned.h"

typedef struct {
  Attention attention;
  int queries, keys, values;                             // Positions among the operands,
  int operands[MAX_SCORE_TERMS], fills[MAX_SCORE_TERMS]; // and those of each term.
} Binding;

static void attention_step(Call *call) {
  Binding *binding = call->state;
  Attention *attention = &binding->attention;
  attention->queries.data = call->in[binding->queries]->data;
  attention->keys.data = call->in[binding->keys]->data;
  attention->values.data = call->in[binding->values]->data;
  attention->output.data = call->out[0]->data;
  for (int i = 0; i < attention->term_count; i++) {
    attention->terms[i].operand.data = call->in[binding->operands[i]]->data;
    attention->terms[i].fill = call->in[binding->fills[i]]->data;
  }
  if (may_skip_keys(attention)) {
    attention->key_bound = needs_key_bound(attention) ? operand_bound(call, binding->keys) : 0;
    attention->value_bound = operand_bound(call, binding->values);
  }
  TUNED(call->cpu, attention)(call->cpu, attention, call->scratch);
}

// `scores` labels the heads, then the queries and the keys. `row` and `column` are axes.
static HeadMatrices matrices_of(const Contraction *product, Ints scores, int tensor,
                                const ProductAxis *row, const ProductAxis *column) {
  HeadMatrices matrices = {.heads.rank = scores.count - 2,
                           .row_stride = row->strides[tensor],
                           .column_stride = column->size > 1 ? column->strides[tensor] : 1};
  for (int i = 0; i < matrices.heads.rank; i++) {
    matrices.heads.dims[i] = product->axes[scores.items[i]].size;
    matrices.head_strides[i] = product->axes[scores.items[i]].strides[tensor];
  }
  return matrices;
}

// The one axis that the scores lack, or NULL.
static const ProductAxis *other_axis(const Contraction *product, Ints scores) {
  const ProductAxis *other = NULL;
  for (int label = 0; label < product->count; label++) {
    if (ints_contain(scores, label) || product->axes[label].size < 2) continue;
    if (other) return NULL;
    other = &product->axes[label];
  }
  return other;
}

static bool read_scores(Call *call, FusedStep *step, Binding *binding) {
  Contraction product;
  if (!read_contraction(&step->call, &product) || product.labels[RESULT].count < 2) return false;
  Ints scores = product.labels[RESULT];
  const ProductAxis *query = &product.axes[scores.items[scores.count - 2]];
  const ProductAxis *key = &product.axes[vec_last(scores)], *depth = other_axis(&product, scores);
  int left = key->strides[0] != 0;
  if (!depth || key->strides[left] || query->strides[1 - left] || !depth->strides[1 - left])
    return false;
  Attention *attention = &binding->attention;
  attention->query_count = query->size, attention->key_count = key->size;
  attention->depth = depth->size;
  attention->queries = matrices_of(&product, scores, left, query, depth);
  attention->keys = matrices_of(&product, scores, 1 - left, key, depth);
  binding->queries = step->operands[left], binding->keys = step->operands[1 - left];
  return attention->queries.column_stride == 1 &&
         max_int(binding->queries, binding->keys) < call->in_count;
}

static bool read_output(Call *call, FusedStep *step, int weights, Binding *binding) {
  Contraction product;
  int left = step->operands[1] == weights;
  if (step->operands[left] != weights || !read_contraction(&step->call, &product)) return false;
  Ints scores = product.labels[left];
  const ProductAxis *query = &product.axes[scores.items[scores.count - 2]];
  const ProductAxis *key = &product.axes[vec_last(scores)], *depth = other_axis(&product, scores);
  Attention *attention = &binding->attention;
  if (!depth || key->strides[RESULT] || query->strides[1 - left] ||
      key->size != attention->key_count || query->size != attention->query_count)
    return false;
  attention->value_depth = depth->size;
  attention->values = matrices_of(&product, scores, 1 - left, key, depth);
  attention->output = matrices_of(&product, scores, RESULT, query, depth);
  binding->values = step->operands[1 - left];
  int64_t heads = shape_count(&attention->output.heads);
  return attention->output.column_stride == 1 && binding->values < call->in_count &&
         heads == shape_count(&attention->queries.heads) &&
         heads * query->size * depth->size == tensor_count(call->out[0]);
}

static bool read_tanh(FusedStep *step, int scores, Binding *binding) {
  Attention *attention = &binding->attention;
  if (step->operands[0] != scores || attention->term_count == MAX_SCORE_TERMS ||
      call_activation(&step->call, step->call.params).kind != ACTIVATION_TANH)
    return false;
  binding->operands[attention->term_count] = binding->queries;
  attention->terms[attention->term_count++] = (ScoreTerm){TERM_TANH, .head_rows = INT64_MAX};
  return true;
}

static bool read_term(Call *call, FusedStep *step, int scores, Binding *binding) {
  if (step_is(step, "exec.activate")) return read_tanh(step, scores, binding);
  static const char *const names[] = {"exec.add", "exec.sub", "exec.mul", "exec.div"};
  const int *operands = step->operands;
  int kind = 0, operand = operands[operands[0] == scores], fill = operand;
  while (kind < COUNT_OF(names) && !step_is(step, names[kind])) kind++;
  if (kind == COUNT_OF(names)) {
    if (!step_is(step, "exec.select")) return false;
    kind = operands[1] == scores ? TERM_KEEP_WHERE : TERM_FILL_WHERE;
    if (operands[1 + (kind == TERM_FILL_WHERE)] != scores) return false;
    fill = operands[1 + (kind == TERM_KEEP_WHERE)];
    if (fill >= call->in_count || tensor_count(call->in[fill]) != 1) return false;
  } else if (operands[0] != scores &&
             (operands[1] != scores || kind == TERM_SUBTRACT || kind == TERM_DIVIDE)) {
    return false;
  }
  Attention *attention = &binding->attention;
  if (operand >= call->in_count || attention->term_count == MAX_SCORE_TERMS) return false;
  const Shape *shape = &step->call.out[0]->shape;
  View view = operand_view(call, operand, shape);
  HeadMatrices matrices = {.heads = *shape,
                           .row_stride = view.strides[shape->rank - 2],
                           .column_stride = view.strides[shape->rank - 1]};
  matrices.heads.rank -= 2;
  memcpy(matrices.head_strides, view.strides, sizeof view.strides);
  binding->operands[attention->term_count] = operand, binding->fills[attention->term_count] = fill;
  attention->terms[attention->term_count++] =
      (ScoreTerm){kind, matrices, shape->dims[shape->rank - 2],
                  .saturates = param_bool(step->call.params, "saturate")};
  return true;
}

// Whether the last axis of the heads can be taken as more rows.
static bool continues_rows(const HeadMatrices *matrices, int64_t rows) {
  return rows == 1 ||
         matrices->head_strides[matrices->heads.rank - 1] == rows * matrices->row_stride;
}

// Heads that share their keys and values become one, which then reads those once.
static void merge_query_groups(Attention *attention) {
  HeadMatrices *queries = &attention->queries, *keys = &attention->keys;
  HeadMatrices *values = &attention->values, *output = &attention->output;
  while (keys->heads.rank && values->heads.rank) {
    int first = keys->heads.rank - 1, second = values->heads.rank - 1;
    int64_t size = keys->heads.dims[first], rows = attention->query_count;
    if (size != values->heads.dims[second] ||
        (size > 1 && (keys->head_strides[first] || values->head_strides[second] ||
                      !continues_rows(queries, rows) || !continues_rows(output, rows))))
      return;
    if (rows == 1) {
      queries->row_stride = queries->head_strides[first];
      output->row_stride = output->head_strides[second];
    }
    attention->query_count *= size;
    queries->heads.rank = keys->heads.rank = first;
    values->heads.rank = output->heads.rank = second;
  }
}

static bool is_product(const FusedStep *step) {
  return step_is(step, "exec.matmul") || step_is(step, "exec.einsum");
}

static void plan_attention(Call *call) {
  Steps steps = plan_steps(call);
  FusedStep *first = steps.steps, *last = first + steps.count - 1;
  Binding binding = {0};
  Attention *attention = &binding.attention;
  if (call->out_count != 1 || steps.results.items[0] != call->in_count + steps.count - 1 ||
      !is_product(first) || !is_product(last) || !is_f32(first->call.out[0]) ||
      !read_scores(call, first, &binding))
    return;
  bool is_normalised = false;
  int scores = call->in_count;
  for (FusedStep *step = first + 1; step < last; step++, scores++) {
    const Tensor *result = step->call.out[0];
    Ints dims = dims_of(result);
    if (!is_f32(result) || tensor_count(result) != tensor_count(first->call.out[0]) ||
        dims.count < 2 || vec_last(dims) != attention->key_count)
      return;
    bool is_softmax = step_is(step, "exec.softmax") && !param_bool(step->call.params, "logarithm");
    if (is_softmax || is_reshaping(step) || step_is(step, "exec.cast")) {
      if (step->operands[0] != scores || (is_softmax && is_normalised)) return;
      is_normalised |= is_softmax;
    } else if (is_normalised || !read_term(call, step, scores, &binding)) {
      return;
    }
  }
  if (!is_normalised || !read_output(call, last, scores, &binding)) return;
  merge_query_groups(attention);
  call->operations = 2 * (double)tensor_count(first->call.out[0]) *
                     (double)(attention->depth + attention->value_depth);
  call_step(call, attention_step, KEEP(call, binding),
            TUNED(call->cpu, attention_scratch)(call->cpu, attention));
}

const Kernel tuned_attention_kernels[] = {{"exec.attention", .plan = plan_attention}, {0}};
