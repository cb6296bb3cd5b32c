#include "driver/arrays.h"

#include <math.h>

#include "base/dims.h"
#include "base/file.h"
#include "kernels/routines.h"
#include "wire/arrays.h"

trestle_tensor array_of_tensor(const char *name, const Tensor *tensor) {
  return (trestle_tensor){name, (trestle_dtype)tensor->dtype, tensor->shape.rank,
                          tensor->shape.dims, tensor->data};
}

bool tensor_of_array(const trestle_tensor *array, Tensor *tensor, Error *error) {
  DType dtype = (DType)array->dtype;
  if ((unsigned)dtype >= DT_COUNT || (dtype_class(dtype) == CLASS_OTHER && dtype != DT_STRING))
    return fail(error, "its element type, number %d, cannot be passed", (int)dtype);
  if (array->rank < 0) return fail(error, "its rank is negative");
  tensor->dtype = dtype;
  tensor->data = (void *)array->data;
  if (!shape_from_dims((Ints){(int64_t *)array->dims, array->rank, 0}, &tensor->shape, error))
    return false;
  return array->data || !tensor_count(tensor) || fail(error, "it has no data");
}

// A path may hold an equals sign too.
const char *arrays_path(const char *source) {
  const char *equals = path_exists(source) ? NULL : strchr(source, '=');
  return equals ? equals + 1 : source;
}

Strs sample_files(Arena *arena, const char *path) {
  Strs files = {0};
  if (!path_is_folder(path)) vec_push(arena, &files, str(path));
  FOR_EACH(name, folder_entries(arena, path)) {
    if (str_ends_with(name, ".npz"))
      vec_push(arena, &files, str(format(arena, "%s/%s", path, name.data)));
  }
  return files;
}

bool read_arrays(Arena *arena, const char *source, Arrays *arrays, Error *error) {
  const char *path = arrays_path(source);
  const char *name =
      path == source ? NULL : str_copy(arena, (Str){source, (size_t)(path - source - 1)});
  NamedTensors found = {0};
  if (!arrays_read(arena, path, &found, error)) return false;
  if (name && found.count != 1)
    return fail(error, "%s: it holds %d arrays, so it cannot be the input '%s'", path, found.count,
                name);
  for (int i = 0; i < found.count; i++) {
    const char *own = *found.items[i].name ? found.items[i].name : NULL;
    vec_push(arena, arrays, array_of_tensor(name ? name : own, &found.items[i].tensor));
  }
  return true;
}

bool read_all_arrays(Arena *arena, Strs sources, Arrays *arrays, Error *error) {
  FOR_EACH(source, sources)
    if (!read_arrays(arena, source.data, arrays, error)) return false;
  return true;
}

static void fill_randomly(InputMaker *maker, const Tensor *tensor) {
  static const char *const words[] = {"a", "model", "is", "data"};
  DType part = dtype_real_part(tensor->dtype);
  int64_t count = tensor_count(tensor) * (part == tensor->dtype ? 1 : 2);
  // A quantized input stands for floats, and takes its whole range.
  bool is_byte = dtype_is_integer(part) && dtype_bits(part) == 8 && maker->int_limit > 2;
  int64_t highest = part == DT_BOOL ? 1 : is_byte ? UINT8_MAX : maker->int_limit - 1;
  for (int64_t i = 0; i < count; i++) {
    if (part == DT_STRING)
      ((Str *)tensor->data)[i] = str(words[random_int(&maker->random, 0, COUNT_OF(words) - 1)]);
    else if (dtype_is_float(part))
      store_float(part, tensor->data, i, random_float(&maker->random, -1, 1));
    else
      store_int(part, tensor->data, i, random_int(&maker->random, 0, highest));
  }
}

bool make_inputs(Arena *arena, const trestle_signature *signature, InputMaker *maker,
                 Arrays *arrays, Error *error) {
  for (int i = 0; i < signature->input_count; i++) {
    trestle_tensor port = signature->inputs[i];
    if (port.rank < 0 && maker->open_rank < 0)
      return fail(error, "the input '%s' has no fixed rank; give it with -i or --shape", port.name);
    Ints dims = port.rank < 0 ? ints_filled(arena, maker->open_rank, DYNAMIC)
                              : ints_copy(arena, (Ints){(int64_t *)port.dims, port.rank, 0});
    for (int axis = 0; axis < dims.count; axis++)
      if (dims.items[axis] == DYNAMIC) dims.items[axis] = maker->open_dim;
    Tensor *tensor = NEW(arena, Tensor);
    port.dims = dims.items;
    port.rank = dims.count;
    port.data = tensor;
    if (!tensor_of_array(&port, tensor, error)) return fail_within(error, "input '%s'", port.name);
    tensor->data = arena_alloc_data(arena, tensor_size(tensor));
    fill_randomly(maker, tensor);
    vec_push(arena, arrays, array_of_tensor(str_copy(arena, str(port.name)), tensor));
  }
  return true;
}

static bool is_inexact(DType dtype) { return dtype_is_float(dtype) || dtype_is_complex(dtype); }

// `from` and `to` are not complex. Returns whether the value fits.
static bool convert_element(const Tensor *from, int64_t source, const Tensor *to, int64_t target) {
  double value = load_float(from->dtype, from->data, source);
  if (is_inexact(from->dtype) || is_inexact(to->dtype))
    store_float(to->dtype, to->data, target, value);
  else
    store_int(to->dtype, to->data, target, load_int(from->dtype, from->data, source));
  double stored = load_float(to->dtype, to->data, target);
  return is_inexact(to->dtype) ? !isfinite(stored) == !isfinite(value) : stored == value;
}

enum { BLOCK_SIZE = 512, FEW_NUMBERS = 16 };

// The numbers as doubles, which may be those given.
static const double *as_doubles(Isa isa, DType dtype, const void *numbers, int64_t count,
                                double *room) {
  float floats[BLOCK_SIZE];
  if (dtype == DT_F64) return numbers;
  if (is_half(dtype)) find_cast(isa, DT_F32, dtype)(count, floats, numbers, NULL, NULL);
  find_cast(isa, DT_F64, is_half(dtype) ? DT_F32 : dtype)(
      count, room, is_half(dtype) ? floats : numbers, NULL, NULL);
  return room;
}

// Vectorised routines. Without a cast, there are none.
typedef struct {
  Isa isa;
  Routine cast, equal, subtract;
} Converter;

static Converter converter_for(Isa isa, DType to, DType from) {
  if (isa == ISA_REFERENCE) return (Converter){0};
  return (Converter){isa, find_cast(isa, to, from), find_routine(isa, "equal", DT_F64),
                     find_routine(isa, "sub", DT_F64)};
}

// Does what `convert_element` does, for a block. False if a value may not fit.
static bool convert_block(const Converter *converter, const Tensor *from, const Tensor *to,
                          int64_t start, int64_t count) {
  Isa isa = converter->isa;
  const char *source = (char *)from->data + (size_t)start * dtype_size(from->dtype);
  char *target = (char *)to->data + (size_t)start * dtype_size(to->dtype);
  converter->cast(count, target, source, NULL, NULL);
  double rooms[2][BLOCK_SIZE];
  const double *values = as_doubles(isa, from->dtype, source, count, rooms[0]);
  const double *stored = as_doubles(isa, to->dtype, target, count, rooms[1]);
  bool flags[2][BLOCK_SIZE];
  if (!is_inexact(to->dtype)) {
    converter->equal(count, flags[0], values, stored, NULL);
    return !memchr(flags[0], false, (size_t)count);
  }
  // A number less itself is NaN unless it is finite.
  for (int i = 0; i < 2; i++) {
    converter->subtract(count, rooms[i], i ? stored : values, i ? stored : values, NULL);
    converter->equal(count, flags[i], rooms[i], rooms[i], NULL);
  }
  return !memcmp(flags[0], flags[1], (size_t)count);
}

bool convert_tensor(Arena *arena, Isa isa, Tensor *tensor, DType dtype, Error *error) {
  DType own = tensor->dtype;
  if (dtype_class(own) == CLASS_OTHER || dtype_class(dtype) == CLASS_OTHER ||
      (dtype_is_complex(own) && !dtype_is_complex(dtype)))
    return fail(error, "it is %s, not %s", dtype_name(own), dtype_name(dtype));
  int64_t count = tensor_count(tensor);
  Tensor from = {.dtype = dtype_real_part(own), .data = tensor->data};
  Tensor to = {.dtype = dtype_real_part(dtype)};
  int from_parts = 1 + dtype_is_complex(own), to_parts = 1 + dtype_is_complex(dtype);
  bool is_dense = from_parts == to_parts;
  to.data = is_dense ? arena_alloc_data(arena, (size_t)count * dtype_size(dtype))
                     : arena_alloc(arena, (size_t)count, dtype_size(dtype));
  // For a few numbers, it would take longer to find the routines.
  Converter converter =
      is_dense && count > FEW_NUMBERS ? converter_for(isa, to.dtype, from.dtype) : (Converter){0};
  for (int64_t start = 0, total = count * from_parts; start < total; start += BLOCK_SIZE) {
    int64_t end = min_int(start + BLOCK_SIZE, total);
    if (converter.cast && convert_block(&converter, &from, &to, start, end - start)) continue;
    for (int64_t i = start; i < end; i++)
      if (!convert_element(&from, i, &to, i * to_parts / from_parts))
        return fail(error, "it is %s, and its value %.17g does not fit in %s", dtype_name(own),
                    load_float(from.dtype, from.data, i), dtype_name(dtype));
  }
  tensor->dtype = dtype;
  tensor->data = to.data;
  return true;
}

bool fit_array(Arena *arena, Isa isa, const trestle_tensor *port, const trestle_tensor *array,
               Tensor *tensor, Error *error) {
  if (!tensor_of_array(array, tensor, error)) return false;
  bool fits = port->rank < 0 || port->rank == array->rank;
  for (int i = 0; fits && i < port->rank; i++)
    fits = dims_compatible(port->dims[i], array->dims[i]);
  if (!fits)
    return fail(error, "its shape is %s, but the model takes %s", shape_text(&tensor->shape).text,
                dims_text((Ints){(int64_t *)port->dims, port->rank, 0}).text);
  return port->dtype == array->dtype ||
         convert_tensor(arena, isa, tensor, (DType)port->dtype, error);
}
