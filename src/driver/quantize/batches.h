// Decides whether an open first dimension of the samples is one of batches.
#pragma once

#include "driver/quantize/calibration.h"

// Reads the samples that the user gave. Each row along an open first dimension is a sample, unless
// the files of a folder only make sense as whole calls: if the model mixes its rows, as attention
// does, or the inputs have unlike numbers of them. False after it has left a message.
bool load_samples(Calibration *calibration, Signatures signatures);
