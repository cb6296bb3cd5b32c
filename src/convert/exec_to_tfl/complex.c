// Complex arithmetic by its parts, and Fourier transforms as products with the DFT matrix.
#include "convert/exec_to_tfl/patterns.h"
#include "dialects/tfl/constraints.h"

// The matrix grows with its square.
enum { MAX_LENGTH = 4096 };

// The transform of each row of an identity matrix, or of i times that matrix.
static Attr dft_matrix(Arena *scratch, const Op *op, int64_t length, bool is_imaginary) {
  Builder *builder = (Builder[]){scratch_builder(op)};
  const Value *x = op_operand(op, 0);
  Value *places = exec_iota(builder, exec_int(builder, type_dim(x->type, -1)));
  Value *rows =
      exec_cast(builder, EXEC(builder, equal, exec_column(builder, places), places), DT_F32);
  rows = is_imaginary ? EXEC(builder, complex, number(builder, rows, 0), rows)
                      : as_type_of(builder, rows, x);
  build(builder, OP_EXEC_fft, VALUES(rows, exec_ints(builder, INTS(length))),
        any_like(op_result(op, 0)), op->attrs->entries);
  return evaluate_scratch(scratch, builder);
}

// Along the last axis. There may be a second one, of length 1.
PATTERN(transform_by_matrix) {
  Value *x = op_operand(op, 0), *result = op_result(op, 0);
  Ints lengths;
  int64_t size = type_dim(x->type, -1);
  if (dtype_real_part(type_dtype(x->type)) != DT_F32 || size < 1 || size > MAX_LENGTH ||
      !value_ints(scratch, op_operand(op, 1), &lengths) || !lengths.count ||
      vec_last(lengths) < 0 || vec_last(lengths) > MAX_LENGTH ||
      (lengths.count > 1 &&
       (lengths.count > 2 || lengths.items[0] != 1 || type_dim(x->type, -2) != 1)))
    return false;
  Attr real_rows = dft_matrix(scratch, op, vec_last(lengths), false);
  Attr imaginary_rows =
      has_complexes(result) ? real_rows : dft_matrix(scratch, op, vec_last(lengths), true);
  if (!real_rows || !imaginary_rows) return false;
  bool is_vector = has_rank(x, 1);
  if (is_vector) x = EXEC(builder, expand_dims, x, exec_int(builder, 0));
  Value *matrix = exec_const(builder, real_rows), *y;
  if (!has_complexes(x)) {
    y = EXEC(builder, matmul, x, EXEC(builder, real, matrix));
    y = EXEC(builder, complex, y, EXEC(builder, matmul, x, EXEC(builder, imag, matrix)));
  } else if (!has_complexes(result)) {
    y = EXEC(builder, matmul, EXEC(builder, real, x), matrix);
    matrix = exec_const(builder, imaginary_rows);
    y = EXEC(builder, add, y, EXEC(builder, matmul, EXEC(builder, imag, x), matrix));
  } else {
    y = EXEC(builder, matmul, x, matrix);
  }
  return op_replace_with(op, is_vector ? exec_flatten(builder, y) : y);
}

#include "convert/exec_to_tfl/complex.rules.inc"
