// Properties of the IR under seeded random edits, and of the encodings that have no other judge.
#include "base/random.h"
#include "dialects/tf/tf.h"
#include "driver/registry.h"
#include "ir/lazy.h"
#include "ir/weights.h"
#include "unit.h"
#include "wire/flexbuffer.h"

static int64_t below(Random *random, int64_t count) { return random_int(random, 0, count - 1); }

static void assert_uses_match_operands(const Block *block, Values values) {
  int uses = 0, operands = 0;
  FOR_EACH(value, values) {
    FOR_USES(use, value) {
      assert_ptr_equal(op_operand(use->op, use_index(use)), value);
      assert_false(use->op->erased);
      uses++;
    }
  }
  FOR_OPS(op, block) {
    operands += op->operands.count;
    if (op->next) assert_true(op_is_before(op, op->next) && !op_is_before(op->next, op));
  }
  assert_int_equal(uses, operands);
}

static void edit(Random *random, Arena *arena, Block *block, Values *values) {
  Value *value = values->items[below(random, values->count)];
  Value *other = values->items[below(random, values->count)];
  Op *op = value->op && !value->op->erased ? value->op : NULL;
  if (other->op && other->op->erased) return;
  Builder builder = op ? builder_before(op) : builder_at_end(block, NULL);
  switch (op ? below(random, 7) : 0) {
  case 1: op_insert_operand(op, (int)below(random, op->operands.count + 1), other); break;
  case 2:
    if (op->operands.count) op_erase_operand(op, (int)below(random, op->operands.count));
    break;
  case 3:
    if (other != value) op_replace_with(op, other);
    break;
  case 4:
    if (other->op && other != value) op_move_after(op, other->op);
    break;
  default:
    vec_push(arena, values,
             build(&builder, OP_TF_AddN, VALUES(other, other), other->type, NO_ATTRS));
  }
}

TEST(uses_and_order_survive_any_edit) {
  Random random = {1};
  for (int round = 0; round < 20; round++) {
    Arena *arena = arena_create(NULL);
    Context *context = context_create(arena, &trestle_registry, (DiagnosticSink){0});
    Block *block = block_create(context, TYPES(type_scalar_tensor(type_of_dtype(context, DT_F32))));
    Values values = block->args;
    for (int i = 0; i < 400; i++) {
      edit(&random, arena, block, &values);
      assert_uses_match_operands(block, values);
    }
    arena_destroy(arena);
  }
}

TEST(large_constants_are_equal_just_if_all_their_elements_are) {
  enum { COUNT = 600 };
  Arena *arena = arena_create(NULL);
  Context *context = context_create(arena, &trestle_registry, (DiagnosticSink){0});
  Type type = type_tensor(type_of_dtype(context, DT_F32), INTS(COUNT));
  Attr first[COUNT];
  for (int i = 0; i < 2 * COUNT; i++) {
    float data[COUNT] = {0};
    data[i % COUNT] = 1;
    Attr attr = attr_dense(type, data);
    assert_memory_equal(dense_data(attr), data, sizeof data);
    if (i < COUNT) first[i] = attr;
    assert_ptr_equal(attr, first[i % COUNT]);
  }
  arena_destroy(arena);
}

static Attr counting_constant(Context *context, Ints dims) {
  Type type = type_tensor(type_of_dtype(context, DT_I32), dims);
  Ints values = ints_filled(context->arena, (int)type_element_count(type), 0);
  for (int i = 0; i < values.count; i++) values.items[i] = i;
  return attr_dense_ints(type, values);
}

TEST(a_lazy_constant_is_the_same_attribute_as_an_equal_stored_one) {
  enum { A = 7, B = 19, C = 33 };
  Arena *arena = arena_create(NULL);
  Context *context = context_create(arena, &trestle_registry, (DiagnosticSink){0});
  Attr source = counting_constant(context, INTS(A, B, C));
  Attr transposed = weights_transposed(source, INTS(2, 0, 1));
  assert_non_null(transposed->lazy);
  int32_t expected[A * B * C], part[B];
  for (int i = 0; i < A * B * C; i++) expected[i] = i % (A * B) * C + i / (A * B);
  dense_read(transposed, C, B, part);
  assert_memory_equal(part, expected + C, sizeof part);
  assert_ptr_equal(attr_dense(transposed->type, expected), transposed);
  assert_ptr_equal(weights_transposed(transposed, INTS(1, 2, 0)), source);
  expected[0] = -1;
  assert_ptr_not_equal(attr_dense(transposed->type, expected), transposed);
  arena_destroy(arena);
}

TEST(a_long_chain_of_lazy_constants_has_the_right_elements) {
  enum { ROWS = 32, COLUMNS = 64, COUNT = ROWS * COLUMNS };
  Arena *arena = arena_create(NULL);
  Context *context = context_create(arena, &trestle_registry, (DiagnosticSink){0});
  Attr source = counting_constant(context, INTS(ROWS, COLUMNS)), constant = source;
  int64_t factor = 1;
  for (int step = 0; step < 10; step++) {
    constant = dense_reshape(weights_transposed(constant, INTS(1, 0)), source->type);
    factor = factor * COLUMNS % (COUNT - 1);
  }
  // A transposition multiplies each index by the row length, modulo the last index.
  for (int i = 0; i < COUNT - 1; i++)
    assert_int_equal(dense_int(constant, i), i * factor % (COUNT - 1));
  arena_destroy(arena);
}

TEST(a_splat_past_the_limit_has_a_count_past_it) {
  Arena *arena = arena_create(NULL);
  Context *context = context_create(arena, &trestle_registry, (DiagnosticSink){0});
  for (int bits = 29; bits < 63; bits++) {
    int64_t size = INT64_C(1) << bits;
    Type type = type_tensor(type_of_dtype(context, DT_F32), INTS(size, size));
    assert_int_equal(dense_count(attr_splat_float(type, 1)), MAX_TENSOR_ELEMENTS + 1);
  }
  arena_destroy(arena);
}

static FlexValue random_flex(Random *random, Arena *arena, int depth) {
  static const FlexKind kinds[] = {FLEX_INT,    FLEX_BOOL,   FLEX_FLOAT,
                                   FLEX_STRING, FLEX_VECTOR, FLEX_MAP};
  FlexValue value = {.kind = kinds[below(random, depth ? 6 : 4)]};
  if (value.kind == FLEX_INT)
    value.integer = random_int(random, -2, 2) * (INT64_C(1) << below(random, 60));
  if (value.kind == FLEX_BOOL) value.integer = below(random, 2);
  if (value.kind == FLEX_FLOAT) value.real = (float)random_float(random, -9, 9);
  if (value.kind == FLEX_STRING)
    value.text = str(format(arena, "%*d", 1 << below(random, 10), depth));
  for (int64_t i = 0, count = below(random, 5);
       i < count && (value.kind == FLEX_VECTOR || value.kind == FLEX_MAP); i++) {
    vec_push(arena, &value.items, random_flex(random, arena, depth - 1));
    if (value.kind == FLEX_MAP) vec_last(value.items).key = str(format(arena, "key%d", (int)i));
  }
  return value;
}

static void assert_same_flex(const FlexValue *a, const FlexValue *b) {
  assert_true(a->kind == b->kind && a->integer == b->integer && a->real == b->real);
  assert_true(str_equal(a->text, b->text) && str_equal(a->key, b->key));
  assert_int_equal(a->items.count, b->items.count);
  for (int i = 0; i < a->items.count; i++) assert_same_flex(&a->items.items[i], &b->items.items[i]);
}

TEST(flexbuffers_read_back_and_survive_damage) {
  Arena *arena = arena_create(NULL);
  Random random = {1};
  for (int i = 0; i < 2000; i++, arena_reset(arena)) {
    FlexValue written = random_flex(&random, arena, 3), read;
    Str bytes = flex_encode(arena, &written);
    assert_true(flex_decode(arena, bytes, &read));
    assert_same_flex(&written, &read);
    char *damaged = arena_copy(arena, bytes.data, bytes.size);
    damaged[bytes.size - 1 - (size_t)below(&random, min_int((int64_t)bytes.size, 30))] =
        (char)below(&random, 256);
    flex_decode(arena, (Str){damaged, bytes.size}, &read);
  }
  arena_destroy(arena);
}

int main(void) {
  const struct CMUnitTest tests[] = {
      cmocka_unit_test(uses_and_order_survive_any_edit),
      cmocka_unit_test(large_constants_are_equal_just_if_all_their_elements_are),
      cmocka_unit_test(a_lazy_constant_is_the_same_attribute_as_an_equal_stored_one),
      cmocka_unit_test(a_long_chain_of_lazy_constants_has_the_right_elements),
      cmocka_unit_test(a_splat_past_the_limit_has_a_count_past_it),
      cmocka_unit_test(flexbuffers_read_back_and_survive_damage),
  };
  return cmocka_run_group_tests(tests, NULL, NULL);
}
