// The shapes of a convolution, or of either of its gradients.
#pragma once

#include "runtime/reference/window.h"

typedef enum { CONV_INPUT, CONV_FILTER, CONV_OUTPUT } Role;

typedef struct {
  Ints dims[3];    // By role.
  Windows windows; // Over the spatial axes.
  int64_t groups, group_inputs, group_outputs;
} Convolution;

Convolution read_convolution(Call *call);
