// Freeing weights once they are packed, so that a model that owns them does not hold them twice.
//
// Each op that has a large constant among its attributes is a holder of its bytes. They are freed
// when every holder has packed them. Constants that share bytes, as reshaped ones do, go together.
// So that a signature that is never called does not keep them, the other holders of packed weights
// are prepared ahead of their functions.
#pragma once

#include "ir/handles.h"

// A program has none unless `program_take_weights` is called. These accept NULL.
typedef struct Weights Weights;

// Another holder of weights that have been packed, or NULL. It may have been prepared already.
Op *weights_next_holder(Weights *weights);
// Frees those that all their holders have packed.
void weights_free_packed(Weights *weights);
