#include <errno.h>
#include <stdio.h>

#include "plugin/internal.h"

bool status_ok(TF_Status *status) {
  if (!status) return true;
  status->code = TF_OK;
  status->error.message[0] = '\0';
  return true;
}

bool status_fail(TF_Status *status, TF_Code code, const char *pattern, ...) {
  if (!status) return false;
  // An argument may be the status's own message.
  Error error;
  va_list arguments;
  va_start(arguments, pattern);
  vsnprintf(error.message, sizeof error.message, pattern, arguments);
  va_end(arguments);
  *status = (TF_Status){code, error};
  return false;
}

bool check_index(TF_Status *status, const char *noun, int index, int count) {
  if (index >= 0 && index < count) return status_ok(status);
  return status_fail(status, TF_OUT_OF_RANGE, "there is no %s %d", noun, index);
}

TF_Status *TF_NewStatus(void) { return calloc(1, sizeof(TF_Status)); }
void TF_DeleteStatus(TF_Status *status) { free(status); }
TF_Code TF_GetCode(const TF_Status *status) { return status->code; }
const char *TF_Message(const TF_Status *status) { return status->error.message; }

void TF_SetStatus(TF_Status *status, TF_Code code, const char *message) {
  status_fail(status, code, "%s", code != TF_OK && message ? message : "");
}

static TF_Code code_of(int error_number) {
  switch (error_number) {
  case EINVAL:
  case ENAMETOOLONG: return TF_INVALID_ARGUMENT;
  case ENOENT: return TF_NOT_FOUND;
  case EEXIST: return TF_ALREADY_EXISTS;
  case EPERM:
  case EACCES:
  case EROFS: return TF_PERMISSION_DENIED;
  case ENOTEMPTY:
  case EISDIR:
  case ENOTDIR: return TF_FAILED_PRECONDITION;
  case ENOSPC:
  case EDQUOT:
  case EMFILE:
  case ENOMEM: return TF_RESOURCE_EXHAUSTED;
  default: return TF_UNKNOWN;
  }
}

void TF_SetStatusFromIOError(TF_Status *status, int error_number, const char *context) {
  if (error_number)
    status_fail(status, code_of(error_number), "%s; %s", context, strerror(error_number));
  else
    status_ok(status);
}
