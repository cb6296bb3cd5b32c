// The weights of dense layers and tables whose rows are whole blocks, and what is known of their
// inputs. `dynamic` balances them, and `int4` then rounds them to 4 bits.
//
// A matrix is one constant, however many layers and signatures use it, and is stored once.
#pragma once

#include "driver/quantize/matrices/moments.h"
#include "driver/quantize/quantizer.h"

typedef struct WeightMatrix {
  Attr weights; // Of f32: [rows, columns]. A row is an output channel, or an entry of a table.
  int64_t rows, columns, block_size;
  Ints products, lookups;   // The positions of its layers.
  struct InputGroup *group; // NULL if it has no products.
  Attr stored;              // Its integers of 4 bits, once it is rounded. NULL if it cannot be.
  Type stored_type;
  double error; // The relative L2 error that the rounding makes in its layers' results.
  bool is_wide; // It is left to 8 bits.
} WeightMatrix;
typedef Vec(WeightMatrix *) WeightMatrices;

// Matrices that are always multiplied by the same input, as those of queries, keys and values are.
typedef struct InputGroup {
  WeightMatrices members;
  Moments *moments;     // Of the input. NULL if no samples to fit to reach it.
  double *mean_squares; // Of each of its channels, up to a factor: measured, or else estimated.
  double *factors;      // That balancing has divided the channels by.
} InputGroup;

typedef struct MatrixSet {
  Ops layers;
  WeightMatrices matrices;
  Vec(InputGroup *) groups;
  PtrMap by_layer; // From an op to its matrix.
} MatrixSet;

// Finds the matrices of the narrow layers, calibrates the model, and balances their columns. The
// moments have products only if `cpu` has tuned kernels. NULL after it has left a message.
MatrixSet *calibrate_and_balance(Calibration *calibration, const Cpu *cpu, Ops layers,
                                 const Width *widths);
// Which operand of the layer is its matrix.
static inline int matrix_index(const Op *layer) { return layer->id != OP_TFL_gather; }

// Calls `visit` on a few rows at a time, so that no more of the matrix is in memory.
typedef void (*RowVisitor)(void *state, const float *rows, int64_t first, int64_t count);
void visit_rows(const WeightMatrix *matrix, RowVisitor visit, void *state);

// Scales columns so that the important ones are rounded more finely (balance.c). It also settles
// each group's `mean_squares` and `factors`.
void balance_columns(Arena *arena, MatrixSet *weights);
// Fills in what is stored of each matrix (round.c). It uses the moments up.
void round_matrices(const Cpu *cpu, MatrixSet *weights, const trestle_options *options);
// Gives the matrices that are not wide to their layers in a copy of the module.
void use_blocks(const MatrixSet *weights, Ops copied_layers);
