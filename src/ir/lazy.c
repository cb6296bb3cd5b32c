#include "ir/lazy.h"

#include "base/file.h"
#include "ir/context.h"
#include "ir/type.h"

enum { MIN_LAZY_SIZE = 4 << 10 };
// A formula reads its input through that input's formula, so MAX_DEPTH bounds the recursion.
enum { MAX_DEPTH = 8 };

// Constants that differ only in their shapes share one.
typedef struct LazyElements {
  Formula *formula;
  Attrs inputs;
  int depth;        // The number of formulas between it and stored data.
  const void *kept; // NULL until a pass reads the elements.
} LazyElements;

static const void *data_in_memory(Attr dense) {
  return dense->lazy ? dense->lazy->kept : dense->stored;
}

Attr attr_dense_lazy(Type type, Formula *formula, Attrs inputs) {
  Context *context = type->context;
  Attr source = inputs.items[0];
  int64_t count = type_element_count(type);
  size_t size = (size_t)count * dtype_size(storage_dtype(type->element));
  if (source->is_splat || size < MIN_LAZY_SIZE) {
    Arena *scratch = arena_create(context->arena);
    void *elements = arena_alloc_data(scratch, size);
    formula(inputs, 0, count, elements);
    Attr dense = attr_dense(type, elements);
    arena_destroy(scratch);
    return dense;
  }
  if (source->lazy && source->lazy->depth == MAX_DEPTH) dense_data(source);
  LazyElements *lazy = NEW(context->arena, LazyElements);
  *lazy = (LazyElements){formula, attr_array(context, inputs)->items,
                         data_in_memory(source) ? 1 : source->lazy->depth + 1, NULL};
  return attr_intern(
      context, (struct AttrStorage){.kind = ATTR_DENSE, .type = type, .lazy = lazy, .size = size});
}

Attrs lazy_inputs(Attr attr, Formula *formula) {
  bool has_formula = attr_is(attr, ATTR_DENSE) && attr->lazy && attr->lazy->formula == formula;
  return has_formula ? attr->lazy->inputs : (Attrs){0};
}

// The lists of inputs are interned.
bool have_same_formula(Attr a, Attr b) {
  return a->lazy && b->lazy && a->lazy->formula == b->lazy->formula &&
         a->lazy->inputs.items == b->lazy->inputs.items;
}

void dense_read(Attr dense, int64_t first, int64_t count, void *elements) {
  size_t size = dtype_size(dense_dtype(dense));
  const char *data = data_in_memory(dense);
  if (!count) return;
  if (!data) {
    dense->lazy->formula(dense->lazy->inputs, first, count, elements);
  } else if (dense->is_splat) {
    for (int64_t i = 0; i < count; i++) memcpy((char *)elements + (size_t)i * size, data, size);
  } else {
    Str range = {data + (size_t)first * size, (size_t)count * size};
    memcpy(elements, range.data, range.size);
    file_forget(range);
  }
}

const void *dense_data_in(Arena *arena, Attr dense) {
  if (!dense->lazy || dense->lazy->kept) return data_in_memory(dense);
  void *elements = arena_alloc_data(arena, dense->size);
  dense_read(dense, 0, dense_count(dense), elements);
  return elements;
}

const void *keep_lazy_elements(Attr dense) {
  return dense->lazy->kept = dense_data_in(dense->context->arena, dense);
}
