#include "kernels/routines.h"

DType arithmetic_dtype(DType dtype) {
  switch (dtype) {
  case DT_F16:
  case DT_BF16: return DT_F32;
  case DT_QI8: return DT_I8;
  case DT_QU8: return DT_U8;
  case DT_QI16: return DT_I16;
  case DT_QU16: return DT_U16;
  case DT_QI32: return DT_I32;
  default: break;
  }
  bool is_whole = dtype_is_integer(dtype) && dtype_bits(dtype) >= 8;
  return is_whole || dtype == DT_BOOL || dtype == DT_F32 || dtype == DT_F64 ||
                 dtype_is_complex(dtype)
             ? dtype
             : DT_INVALID;
}

static DType unsigned_of_size(size_t size) {
  return size == 1 ? DT_U8 : size == 2 ? DT_U16 : size == 4 ? DT_U32 : DT_U64;
}

// Bools are bytes that hold 0 or 1. These operations keep them so.
static const char *name_for_bools(const char *name) {
  static const char *const names[][2] = {{"add", "max"},
                                         {"mul", "min"},
                                         {"and", "min"},
                                         {"or", "max"},
                                         {"min", "min"},
                                         {"max", "max"},
                                         {"xor", "xor"},
                                         {"equal", "equal"},
                                         {"less", "less"},
                                         {"not_equal", "xor"},
                                         {"less_equal", "less_equal"},
                                         {"not", "is_zero"},
                                         {"select", "select"}};
  for (int i = 0; i < COUNT_OF(names); i++)
    if (!strcmp(name, names[i][0])) return names[i][1];
  return "";
}

static Routine search(const NamedRoutine *row, const char *name, DType dtype) {
  while (row->routine &&
         (row->dtype != dtype || *row->name != *name || strcmp(row->name, name) != 0))
    row++;
  return row->routine;
}

// Where the sign makes no difference, the unsigned routine serves both.
Routine find_routine(Isa isa, const char *name, DType dtype) {
  const Cpu *cpu = &(Cpu){.isa = isa};
  if (dtype == DT_BOOL) name = name_for_bools(name), dtype = DT_U8;
  if (dtype != DT_C128 && !strcmp(name, "select")) dtype = unsigned_of_size(dtype_size(dtype));
  const NamedRoutine *arithmetic =
      dtype_is_complex(dtype) ? TUNED(cpu, complex_routines)() : TUNED(cpu, arithmetic_routines)();
  Routine routine = search(arithmetic, name, dtype);
  if (routine) return routine;
  if (dtype == DT_F32 || dtype == DT_C64) return search(TUNED(cpu, f32_functions)(), name, dtype);
  if (dtype == DT_F64 || dtype == DT_C128) return search(TUNED(cpu, f64_functions)(), name, dtype);
  return dtype_is_integer(dtype) ? search(arithmetic, name, unsigned_of_size(dtype_size(dtype)))
                                 : NULL;
}

Routine find_pair(Isa isa, const char *inner, const char *outer) {
  char name[sizeof(NamedRoutine){0}.name];
  if (strlen(inner) + strlen(outer) + 2 > sizeof name) return NULL;
  stpcpy(stpcpy(stpcpy(name, inner), " "), outer);
  return search(TUNED(&(Cpu){.isa = isa}, pair_routines)(), name, DT_F32);
}

static const NamedFold *search_folds(Isa isa, const char *name, DType dtype) {
  if (dtype == DT_BOOL) name = name_for_bools(name), dtype = DT_U8;
  if (dtype_is_integer(dtype) && (!strcmp(name, "add") || !strcmp(name, "mul")))
    dtype = unsigned_of_size(dtype_size(dtype));
  const NamedFold *row = TUNED(&(Cpu){.isa = isa}, fold_routines)();
  while (row->fold && (row->dtype != dtype || strcmp(row->name, name) != 0)) row++;
  return row;
}

FoldRoutine find_fold(Isa isa, const char *name, DType dtype) {
  return search_folds(isa, name, dtype)->fold;
}

ScanRoutine find_scan(Isa isa, const char *name, DType dtype) {
  if (is_half(dtype)) return TUNED(&(Cpu){.isa = isa}, half_scan)(name, dtype);
  return search_folds(isa, name, arithmetic_dtype(dtype))->scan;
}

Routine find_cast(Isa isa, DType to, DType from) {
  return TUNED(&(Cpu){.isa = isa}, cast_routine)(to, from);
}
