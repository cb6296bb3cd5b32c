// The tensors that plugins hold.
#include <stdatomic.h>

#include "plugin/internal.h"
#include "runtime/storage.h"

enum { ALIGNMENT = 64 };

typedef struct {
  atomic_int references;
  void *data;
  size_t size;
  bool holds_strings;
  enum { BORROWED, OWNED, ADOPTED } kind;
  Budget *budget;                                        // If it is owned.
  void (*release)(void *data, size_t size, void *state); // If it is adopted. May be NULL.
  void *state;
} Memory;

struct TF_Tensor {
  DType dtype;
  Shape shape;
  Memory *memory;
};

size_t TF_DataTypeSize(TF_DataType type) {
  return is_plain_data((DType)type) && type != TF_STRING ? dtype_size((DType)type) : 0;
}

static size_t size_in_bytes(const TF_Tensor *tensor) {
  size_t item = tensor->dtype == DT_STRING ? sizeof(TF_TString) : dtype_size(tensor->dtype);
  return item * (size_t)shape_count(&tensor->shape);
}

static bool describe(TF_Tensor *tensor, TF_DataType type, const int64_t *dims, int rank) {
  tensor->dtype = (DType)type;
  return is_plain_data(tensor->dtype) && rank >= 0 &&
         shape_from_dims((Ints){(int64_t *)dims, rank, 0}, &tensor->shape, &(Error){0});
}

// Its memory is borrowed, and has no data yet.
static TF_Tensor *new_tensor(TF_DataType type, const int64_t *dims, int rank) {
  TF_Tensor *tensor = malloc(sizeof *tensor);
  Memory *memory = malloc(sizeof *memory);
  if (!tensor || !memory || !describe(tensor, type, dims, rank)) {
    free(tensor);
    free(memory);
    return NULL;
  }
  *memory = (Memory){1, .size = size_in_bytes(tensor), .holds_strings = type == TF_STRING};
  tensor->memory = memory;
  return tensor;
}

static size_t padded_size(const Memory *memory) {
  return (size_t)round_up((int64_t)memory->size + 1, ALIGNMENT);
}

// Gives the memory data of its own, which is a copy of any that it has.
static void take_ownership(void *argument) {
  Memory *memory = argument;
  void *data = charged_alloc(padded_size(memory), ALIGNMENT, &memory->budget);
  if (memory->data) memcpy(data, memory->data, memory->size);
  memory->data = data;
  memory->kind = OWNED;
}

static TF_Tensor *owning(TF_Tensor *tensor) {
  if (!tensor || call_guarded(take_ownership, tensor->memory)) return tensor;
  TF_DeleteTensor(tensor);
  return NULL;
}

static void release_memory(Memory *memory) {
  if (atomic_fetch_sub(&memory->references, 1) > 1) return;
  if (memory->kind == ADOPTED && memory->release)
    memory->release(memory->data, memory->size, memory->state);
  if (memory->kind == OWNED) {
    for (size_t i = 0; memory->holds_strings && i < memory->size / sizeof(TF_TString); i++)
      TF_StringDealloc((TF_TString *)memory->data + i);
    charged_free(memory->data, padded_size(memory), memory->budget);
  }
  free(memory);
}

void TF_DeleteTensor(TF_Tensor *tensor) {
  if (tensor) release_memory(tensor->memory);
  free(tensor);
}

TF_Tensor *TF_AllocateTensor(TF_DataType type, const int64_t *dims, int rank, size_t size UNUSED) {
  TF_Tensor *tensor = owning(new_tensor(type, dims, rank));
  for (int64_t i = 0; tensor && type == TF_STRING && i < TF_TensorElementCount(tensor); i++)
    TF_StringInit((TF_TString *)tensor->memory->data + i);
  return tensor;
}

TF_Tensor *TF_NewTensor(TF_DataType type, const int64_t *dims, int rank, void *data, size_t size,
                        void (*release)(void *, size_t, void *), void *state) {
  TF_Tensor *tensor = new_tensor(type, dims, rank);
  if (tensor && size < tensor->memory->size) {
    TF_DeleteTensor(tensor);
    tensor = NULL;
  }
  if (tensor && (type == TF_STRING || (uintptr_t)data % ALIGNMENT == 0)) {
    *tensor->memory = (Memory){1, data, size, .kind = ADOPTED, .release = release, .state = state};
    return tensor;
  }
  if (tensor) tensor->memory->data = data;
  tensor = owning(tensor);
  if (release) release(data, size, state);
  return tensor;
}

TF_Tensor *TF_TensorMaybeMove(TF_Tensor *tensor) {
  return tensor->memory->kind == OWNED && tensor->memory->references == 1 ? tensor : NULL;
}

TF_DataType TF_TensorType(const TF_Tensor *tensor) { return (TF_DataType)tensor->dtype; }
int TF_NumDims(const TF_Tensor *tensor) { return tensor->shape.rank; }
int64_t TF_TensorElementCount(const TF_Tensor *tensor) { return shape_count(&tensor->shape); }
size_t TF_TensorByteSize(const TF_Tensor *tensor) { return size_in_bytes(tensor); }
void *TF_TensorData(const TF_Tensor *tensor) { return tensor->memory->data; }
size_t TF_TensorDefaultAlignment(void) { return ALIGNMENT; }

int64_t TF_Dim(const TF_Tensor *tensor, int axis) {
  return axis >= 0 && axis < tensor->shape.rank ? tensor->shape.dims[axis] : -1;
}

bool TF_TensorIsAligned(const TF_Tensor *tensor) {
  return (uintptr_t)tensor->memory->data % ALIGNMENT == 0;
}

void TF_TensorBitcastFrom(const TF_Tensor *from, TF_DataType type, TF_Tensor *to,
                          const int64_t *dims, int rank, TF_Status *status) {
  TF_Tensor view = {.memory = from->memory};
  if (!describe(&view, type, dims, rank) || size_in_bytes(&view) != size_in_bytes(from) ||
      (type == TF_STRING) != (from->dtype == DT_STRING)) {
    status_fail(status, TF_INVALID_ARGUMENT, "a tensor of %s%s cannot be seen in that way",
                dtype_name(from->dtype), shape_text(&from->shape).text);
    return;
  }
  view.memory->references++;
  release_memory(to->memory);
  *to = view;
  status_ok(status);
}

// Between a plugin and the runtime.

TF_Tensor *tensor_share(const TF_Tensor *tensor) {
  TF_Tensor *alias = malloc(sizeof *alias);
  if (!alias) return NULL;
  *alias = *tensor;
  alias->memory->references++;
  return alias;
}

TF_Tensor *tensor_lend(const Tensor *tensor) {
  TF_Tensor *lent = new_tensor((TF_DataType)tensor->dtype, tensor->shape.dims, tensor->shape.rank);
  if (lent && tensor->dtype != DT_STRING) {
    lent->memory->data = tensor->data;
    return TF_TensorIsAligned(lent) ? lent : owning(lent);
  }
  lent = owning(lent);
  const Str *strings = tensor->data;
  for (int64_t i = 0; lent && i < tensor_count(tensor); i++) {
    TF_TString *text = (TF_TString *)lent->memory->data + i;
    TF_StringInit(text);
    TF_StringCopy(text, strings[i].data, strings[i].size);
  }
  return lent;
}

TF_Tensor *tensor_duplicate(const Tensor *tensor) {
  TF_Tensor *copy = tensor_lend(tensor);
  return copy && copy->memory->kind == BORROWED ? owning(copy) : copy;
}

void tensor_return(TF_Tensor *tensor) {
  Memory *memory = tensor ? tensor->memory : NULL;
  if (memory && memory->kind == BORROWED && memory->references > 1 &&
      !call_guarded(take_ownership, memory))
    memory->data = NULL;
  TF_DeleteTensor(tensor);
}

Tensor tensor_view(Arena *arena, const TF_Tensor *tensor) {
  Tensor view = {tensor->dtype, tensor->shape, tensor->memory->data};
  if (view.dtype != DT_STRING) return view;
  const TF_TString *texts = view.data;
  Str *strings = view.data = NEW_ARRAY(arena, Str, tensor_count(&view));
  for (int64_t i = 0; i < tensor_count(&view); i++) {
    strings[i] = (Str){TF_StringGetDataPointer(&texts[i]), TF_StringGetSize(&texts[i])};
    if (!strings[i].data) out_of_memory();
  }
  return view;
}
