// The elements of tensors of strings.
#include <string.h>
#include <tensorflow/c/tf_tstring.h>

enum { TYPE_BITS = 2, SMALL_CAPACITY = sizeof(TF_TString) - 2 };

void TF_StringInit(TF_TString *text) { memset(text, 0, sizeof *text); }

TF_TString_Type TF_StringGetType(const TF_TString *text) {
  return (TF_TString_Type)(text->u.smll.size & ((1 << TYPE_BITS) - 1));
}

const char *TF_StringGetDataPointer(const TF_TString *text) {
  switch (TF_StringGetType(text)) {
  case TF_TSTR_SMALL: return text->u.smll.str;
  case TF_TSTR_LARGE: return text->u.large.ptr;
  case TF_TSTR_OFFSET: return (const char *)text + text->u.offset.offset;
  default: return text->u.view.ptr;
  }
}

size_t TF_StringGetSize(const TF_TString *text) {
  switch (TF_StringGetType(text)) {
  case TF_TSTR_SMALL: return text->u.smll.size >> TYPE_BITS;
  case TF_TSTR_OFFSET: return text->u.offset.size >> TYPE_BITS;
  default: return text->u.large.size >> TYPE_BITS;
  }
}

size_t TF_StringGetCapacity(const TF_TString *text) {
  TF_TString_Type type = TF_StringGetType(text);
  return type == TF_TSTR_SMALL ? SMALL_CAPACITY : type == TF_TSTR_LARGE ? text->u.large.cap : 0;
}

void TF_StringDealloc(TF_TString *text) {
  if (TF_StringGetType(text) == TF_TSTR_LARGE) free(text->u.large.ptr);
  TF_StringInit(text);
}

void TF_StringAssignView(TF_TString *text, const char *data, size_t size) {
  TF_StringDealloc(text);
  text->u.view.size = size << TYPE_BITS | TF_TSTR_VIEW;
  text->u.view.ptr = data;
}

// It has no way to fail, so a string that could not be copied is left without data.
void TF_StringCopy(TF_TString *text, const char *data, size_t size) {
  TF_TString copy;
  TF_StringInit(&copy);
  char *bytes = size <= SMALL_CAPACITY ? copy.u.smll.str : calloc(size + 1, 1);
  if (bytes && size) memcpy(bytes, data, size);
  if (size <= SMALL_CAPACITY) {
    copy.u.smll.size = (uint8_t)(size << TYPE_BITS);
  } else {
    copy.u.large.cap = bytes ? size : 0;
    copy.u.large.size = copy.u.large.cap << TYPE_BITS | TF_TSTR_LARGE;
    copy.u.large.ptr = bytes;
  }
  TF_StringDealloc(text);
  *text = copy;
}
