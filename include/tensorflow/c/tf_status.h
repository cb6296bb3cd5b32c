// How a call went. Every function that takes a status sets it, to TF_OK if all is well.
#ifndef TRESTLE_TENSORFLOW_TF_STATUS_H
#define TRESTLE_TENSORFLOW_TF_STATUS_H

#include "tensorflow/c/c_api_macros.h"

typedef enum TF_Code {
  TF_OK,
  TF_CANCELLED,
  TF_UNKNOWN,
  TF_INVALID_ARGUMENT,
  TF_DEADLINE_EXCEEDED,
  TF_NOT_FOUND,
  TF_ALREADY_EXISTS,
  TF_PERMISSION_DENIED,
  TF_RESOURCE_EXHAUSTED,
  TF_FAILED_PRECONDITION,
  TF_ABORTED,
  TF_OUT_OF_RANGE,
  TF_UNIMPLEMENTED,
  TF_INTERNAL,
  TF_UNAVAILABLE,
  TF_DATA_LOSS,
  TF_UNAUTHENTICATED
} TF_Code;

typedef struct TF_Status TF_Status;

TRESTLE_TF(TF_Status *, TF_NewStatus, void);
TRESTLE_TF(void, TF_DeleteStatus, TF_Status *status);
// Copies the first 1,023 bytes of the message.
TRESTLE_TF(void, TF_SetStatus, TF_Status *status, TF_Code code, const char *message);
// `error_number` is a value of errno.
TRESTLE_TF(void, TF_SetStatusFromIOError, TF_Status *status, int error_number, const char *context);
TRESTLE_TF(TF_Code, TF_GetCode, const TF_Status *status);
// It lasts until the status changes.
TRESTLE_TF(const char *, TF_Message, const TF_Status *status);

#endif
