// Only the part that plugins use: element types, statuses, tensors and strings.
#ifndef TRESTLE_TENSORFLOW_C_API_H
#define TRESTLE_TENSORFLOW_C_API_H

#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"
#include "tensorflow/c/tf_tensor.h"
#include "tensorflow/c/tf_tstring.h"

#endif
