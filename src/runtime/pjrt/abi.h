// The part of PJRT's C ABI that we call, as of version 0.81.
//
// Each function takes one struct, which starts with its own size, and returns an error or NULL.
// Later versions only add fields and functions at the ends.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PJRT_ENTRY "GetPjrtApi"
enum { PJRT_MAJOR_VERSION = 0 };

typedef struct PjrtError PjrtError;
typedef struct PjrtEvent PjrtEvent;
typedef struct PjrtClient PjrtClient;
typedef struct PjrtDevice PjrtDevice;
typedef struct PjrtBuffer PjrtBuffer;
typedef struct PjrtExecutable PjrtExecutable;

typedef struct {
  size_t size;
  void *extensions;
} PjrtHeader;

// The positions in the table of functions.
typedef enum {
  PJRT_ERROR_DESTROY = 0,
  PJRT_ERROR_MESSAGE = 1,
  PJRT_PLUGIN_INITIALIZE = 3,
  PJRT_EVENT_DESTROY = 5,
  PJRT_EVENT_AWAIT = 8,
  PJRT_CLIENT_CREATE = 10,
  PJRT_CLIENT_PLATFORM_NAME = 12,
  PJRT_CLIENT_ADDRESSABLE_DEVICES = 16,
  PJRT_CLIENT_COMPILE = 20,
  PJRT_BUFFER_FROM_HOST = 22,
  PJRT_DESCRIPTION_ID = 23,
  PJRT_DEVICE_DESCRIPTION = 29,
  PJRT_EXECUTABLE_DESTROY = 50,
  PJRT_EXECUTABLE_EXECUTE = 55,
  PJRT_BUFFER_DESTROY = 58,
  PJRT_BUFFER_TO_DEVICE = 69,
  PJRT_BUFFER_TO_HOST = 70,
  PJRT_FUNCTIONS_USED,
} PjrtFunction;

typedef struct {
  PjrtHeader header, version_header;
  int major_version, minor_version;
  PjrtError *(*functions[PJRT_FUNCTIONS_USED])(void *arguments);
} PjrtApi;

// For the functions that take one object and no more: awaiting it, or destroying it.
typedef struct {
  PjrtHeader header;
  void *object;
} PjrtObjectArguments;

typedef struct {
  PjrtHeader header;
  const PjrtError *error;
  const char *message;
  size_t message_size;
} PjrtMessageArguments;

typedef struct {
  PjrtHeader header;
  const char *name;
  size_t name_size;
  enum { PJRT_STRING, PJRT_INTEGER, PJRT_INTEGERS, PJRT_FLOAT, PJRT_BOOL } type;
  union {
    const void *items; // Of a string or a list.
    int64_t integer;
    float real;
    bool flag;
  };
  size_t count;
} PjrtNamedValue;

typedef struct {
  PjrtHeader header;
  const PjrtNamedValue *options;
  size_t option_count;
  void *get_callback, *get_state, *put_callback, *put_state;
  PjrtClient *client;
  void *try_get_callback, *try_get_state;
} PjrtCreateArguments;

typedef struct {
  PjrtHeader header;
  PjrtClient *client;
  const char *name;
  size_t name_size;
} PjrtPlatformArguments;

typedef struct {
  PjrtHeader header;
  PjrtClient *client;
  PjrtDevice *const *devices;
  size_t device_count;
} PjrtDevicesArguments;

typedef struct {
  PjrtHeader header;
  PjrtDevice *device;
  void *description;
} PjrtDescriptionArguments;

typedef struct {
  PjrtHeader header;
  void *description;
  int id;
} PjrtIdArguments;

typedef struct {
  PjrtHeader header;
  const char *code;
  size_t code_size;
  const char *format;
  size_t format_size;
} PjrtProgram;

typedef struct {
  PjrtHeader header;
  PjrtClient *client;
  const PjrtProgram *program;
  const char *options; // A serialised CompileOptionsProto.
  size_t options_size;
  PjrtExecutable *executable;
} PjrtCompileArguments;

// Only the tiled kind, whose number is 0.
typedef struct {
  PjrtHeader header, tiled_header;
  const int64_t *minor_to_major;
  size_t rank;
  const int64_t *tile_dims;
  const size_t *tile_ranks;
  size_t tile_count;
  int kind;
} PjrtLayout;

typedef struct {
  PjrtHeader header;
  PjrtClient *client;
  const void *data;
  int element_type;
  const int64_t *dims;
  size_t rank;
  const int64_t *byte_strides;
  size_t stride_count;
  int semantics; // 0: the data is read during the call only.
  PjrtDevice *device;
  void *memory;
  PjrtLayout *device_layout;
  PjrtEvent *done;
  PjrtBuffer *buffer;
} PjrtFromHostArguments;

typedef struct {
  PjrtHeader header;
  PjrtBuffer *buffer;
  PjrtLayout *host_layout;
  void *data;
  size_t size;
  PjrtEvent *done;
} PjrtToHostArguments;

typedef struct {
  PjrtHeader header;
  PjrtBuffer *buffer;
  PjrtDevice *device;
  PjrtBuffer *copy;
} PjrtToDeviceArguments;

typedef struct {
  PjrtHeader header;
  void *send_callbacks, *receive_callbacks;
  size_t send_count, receive_count;
  int launch_id;
  const int64_t *kept_inputs;
  size_t kept_input_count;
  void *context;
  const char *call_location;
  size_t task_count;
  int *task_ids;
  int64_t *incarnation_ids;
} PjrtExecuteOptions;

typedef struct {
  PjrtHeader header;
  PjrtExecutable *executable;
  PjrtExecuteOptions *options;
  PjrtBuffer *const *const *inputs; // A list for each device.
  size_t device_count, input_count;
  PjrtBuffer **const *outputs;
  PjrtEvent **done;
  PjrtDevice *device;
} PjrtExecuteArguments;
