// What the lowerings of sparse and ragged ops share. A sparse tensor is a matrix of indices with a
// row for each value. A ragged one has row splits: row `i` lies from `splits[i]` to `splits[i +
// 1]`. All indices are of i64.
#pragma once

#include "convert/to_exec/patterns.h"

Value *rows_at(Builder *builder, Value *x, Value *rows);
Value *column(Builder *builder, Value *x, int index);
// The stable order of a vector.
Value *sorting(Builder *builder, Value *keys);
// Where a vector of bools is true.
Value *true_places(Builder *builder, Value *mask);
// Fails unless 0 <= x < limit.
void assert_below(Builder *builder, Value *x, Value *limit, const char *message);

// Between indices and offsets in a row-major array of that shape.
Value *flat_places(Builder *builder, Value *indices, Value *shape);
Value *indices_of_places(Builder *builder, Value *places, Value *shape);

// Between row splits, row lengths, and the row that each value lies in, which must not decrease.
Value *splits_of(Builder *builder, Value *lengths);
Value *lengths_of(Builder *builder, Value *splits);
Value *row_lengths(Builder *builder, Value *rows, Value *row_count);
Value *row_ids(Builder *builder, Value *splits, Value *value_count);
Value *places_in_rows(Builder *builder, Value *rows);

typedef struct {
  Value *indices, *values, *shape;
} Sparse;

// Puts the values of each row side by side. `rows` are offsets in an array of `leading` shape.
const Sparse *left_aligned(Builder *builder, Value *values, Value *rows, Value *leading);

// The equal elements of a vector. The groups are numbered in ascending order.
typedef struct {
  Value *ids;     // The group of each element.
  Value *members; // The first element of each group.
  Value *count;
} Groups;

const Groups *grouped(Builder *builder, Value *keys);
// The same for integers in ascending order, without hashing them.
const Groups *runs_in(Builder *builder, Value *keys);
// Combines the rows of `x` in each group. `combiner` is "add" or "max".
Value *reduce_groups(Builder *builder, Value *x, const Groups *groups, const char *combiner);
