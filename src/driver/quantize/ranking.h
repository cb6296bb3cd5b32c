// Orders the ways to widen a model's layers by the harm that each undoes for its cost.
#pragma once

#include "driver/quantize/evaluation.h"

// Makes one layer one width wider.
typedef struct {
  int layer;
  Width from, to;
  double harm; // An estimate of the squared excess that it takes away.
  double priority;
} Widening;
typedef Vec(Widening) Widenings;

typedef struct {
  const ErrorBudget *budget;
  Ints candidates; // The layers that can be widened, in their order.
  Ints samples;
  double least_excess; // That of the variant with all layers in float.
  int most_evaluations;
  Width middle; // What layers are widened to first, if they have that width.
  // That of the variant with every layer so widened, which the weights cause. Negative if unknown.
  double middle_excess;
  double aim;
} Ranking;

// The best come first. False after it has left a message.
bool rank_widenings(const Ranking *ranking, Widenings *widenings);
