// The part of TensorFlow's C API that runs models, on Trestle. docs/drop-ins.md says where the two
// differ. Graphs are imported or loaded: the functions that build one op by op report an error.
#ifndef TRESTLE_TENSORFLOW_C_API_H
#define TRESTLE_TENSORFLOW_C_API_H

#include "tensorflow/c/tf_buffer.h"
#include "tensorflow/c/tf_datatype.h"
#include "tensorflow/c/tf_status.h"
#include "tensorflow/c/tf_tensor.h"
#include "tensorflow/c/tf_tstring.h"

TF_DROP_IN const char *TF_Version(void);

// Graphs. Any number of threads may read one. Its operations last as long as it does.

typedef struct TF_Graph TF_Graph;
typedef struct TF_Operation TF_Operation;

typedef struct TF_Input {
  TF_Operation *oper;
  int index;
} TF_Input;

typedef struct TF_Output {
  TF_Operation *oper;
  int index;
} TF_Output;

TF_DROP_IN TF_Graph *TF_NewGraph(void);
// It goes with the last of its sessions.
TF_DROP_IN void TF_DeleteGraph(TF_Graph *graph);
TF_DROP_IN TF_Operation *TF_GraphOperationByName(TF_Graph *graph, const char *name);
// `*position` starts as 0. NULL after the last.
TF_DROP_IN TF_Operation *TF_GraphNextOperation(TF_Graph *graph, size_t *position);
// -1 stands for an unknown rank or dimension.
TF_DROP_IN int TF_GraphGetTensorNumDims(TF_Graph *graph, TF_Output output, TF_Status *status);
TF_DROP_IN void TF_GraphGetTensorShape(TF_Graph *graph, TF_Output output, int64_t *dims, int rank,
                                       TF_Status *status);
TF_DROP_IN void TF_GraphToGraphDef(TF_Graph *graph, TF_Buffer *graph_def, TF_Status *status);
TF_DROP_IN void TF_GraphVersions(TF_Graph *graph, TF_Buffer *version_def, TF_Status *status);

// Operations. A function that fills a list returns how many items it has written.

TF_DROP_IN const char *TF_OperationName(TF_Operation *operation);
TF_DROP_IN const char *TF_OperationOpType(TF_Operation *operation);
TF_DROP_IN const char *TF_OperationDevice(TF_Operation *operation);
TF_DROP_IN int TF_OperationNumOutputs(TF_Operation *operation);
TF_DROP_IN TF_DataType TF_OperationOutputType(TF_Output output);
TF_DROP_IN int TF_OperationNumInputs(TF_Operation *operation);
TF_DROP_IN TF_DataType TF_OperationInputType(TF_Input input);
TF_DROP_IN TF_Output TF_OperationInput(TF_Input input);
TF_DROP_IN void TF_OperationAllInputs(TF_Operation *operation, TF_Output *inputs, int capacity);
TF_DROP_IN int TF_OperationOutputNumConsumers(TF_Output output);
TF_DROP_IN int TF_OperationOutputConsumers(TF_Output output, TF_Input *consumers, int capacity);
TF_DROP_IN int TF_OperationNumControlInputs(TF_Operation *operation);
TF_DROP_IN int TF_OperationGetControlInputs(TF_Operation *operation, TF_Operation **inputs,
                                            int capacity);
TF_DROP_IN int TF_OperationNumControlOutputs(TF_Operation *operation);
TF_DROP_IN int TF_OperationGetControlOutputs(TF_Operation *operation, TF_Operation **outputs,
                                             int capacity);
TF_DROP_IN void TF_OperationToNodeDef(TF_Operation *operation, TF_Buffer *node_def,
                                      TF_Status *status);

// The attributes that a node has in its file.

typedef enum TF_AttrType {
  TF_ATTR_STRING,
  TF_ATTR_INT,
  TF_ATTR_FLOAT,
  TF_ATTR_BOOL,
  TF_ATTR_TYPE,
  TF_ATTR_SHAPE,
  TF_ATTR_TENSOR,
  TF_ATTR_PLACEHOLDER,
  TF_ATTR_FUNC,
} TF_AttrType;

typedef struct TF_AttrMetadata {
  unsigned char is_list;
  int64_t list_size;
  TF_AttrType type;
  int64_t total_size; // The bytes of its strings or the dimensions of its shapes, else -1.
} TF_AttrMetadata;

TF_DROP_IN TF_AttrMetadata TF_OperationGetAttrMetadata(TF_Operation *operation, const char *name,
                                                       TF_Status *status);
TF_DROP_IN void TF_OperationGetAttrString(TF_Operation *operation, const char *name, void *value,
                                          size_t capacity, TF_Status *status);
TF_DROP_IN void TF_OperationGetAttrStringList(TF_Operation *operation, const char *name,
                                              void **values, size_t *lengths, int capacity,
                                              void *storage, size_t storage_size,
                                              TF_Status *status);
TF_DROP_IN void TF_OperationGetAttrInt(TF_Operation *operation, const char *name, int64_t *value,
                                       TF_Status *status);
TF_DROP_IN void TF_OperationGetAttrIntList(TF_Operation *operation, const char *name,
                                           int64_t *values, int capacity, TF_Status *status);
TF_DROP_IN void TF_OperationGetAttrFloat(TF_Operation *operation, const char *name, float *value,
                                         TF_Status *status);
TF_DROP_IN void TF_OperationGetAttrFloatList(TF_Operation *operation, const char *name,
                                             float *values, int capacity, TF_Status *status);
TF_DROP_IN void TF_OperationGetAttrBool(TF_Operation *operation, const char *name,
                                        unsigned char *value, TF_Status *status);
TF_DROP_IN void TF_OperationGetAttrBoolList(TF_Operation *operation, const char *name,
                                            unsigned char *values, int capacity, TF_Status *status);
TF_DROP_IN void TF_OperationGetAttrType(TF_Operation *operation, const char *name,
                                        TF_DataType *value, TF_Status *status);
TF_DROP_IN void TF_OperationGetAttrTypeList(TF_Operation *operation, const char *name,
                                            TF_DataType *values, int capacity, TF_Status *status);
TF_DROP_IN void TF_OperationGetAttrShape(TF_Operation *operation, const char *name, int64_t *dims,
                                         int capacity, TF_Status *status);
TF_DROP_IN void TF_OperationGetAttrShapeList(TF_Operation *operation, const char *name,
                                             int64_t **dims, int *ranks, int capacity,
                                             int64_t *storage, int storage_size, TF_Status *status);
TF_DROP_IN void TF_OperationGetAttrTensor(TF_Operation *operation, const char *name,
                                          TF_Tensor **value, TF_Status *status);
TF_DROP_IN void TF_OperationGetAttrTensorList(TF_Operation *operation, const char *name,
                                              TF_Tensor **values, int capacity, TF_Status *status);
TF_DROP_IN void TF_OperationGetAttrValueProto(TF_Operation *operation, const char *name,
                                              TF_Buffer *value, TF_Status *status);

// Importing.

typedef struct TF_ImportGraphDefOptions TF_ImportGraphDefOptions;
typedef struct TF_ImportGraphDefResults TF_ImportGraphDefResults;

TF_DROP_IN TF_ImportGraphDefOptions *TF_NewImportGraphDefOptions(void);
TF_DROP_IN void TF_DeleteImportGraphDefOptions(TF_ImportGraphDefOptions *options);
TF_DROP_IN void TF_ImportGraphDefOptionsSetPrefix(TF_ImportGraphDefOptions *options,
                                                  const char *prefix);
TF_DROP_IN void TF_ImportGraphDefOptionsSetDefaultDevice(TF_ImportGraphDefOptions *options,
                                                         const char *device);
// The imported nodes read `replacement` in place of that output, which is -1 for the control edge.
TF_DROP_IN void TF_ImportGraphDefOptionsAddInputMapping(TF_ImportGraphDefOptions *options,
                                                        const char *name, int index,
                                                        TF_Output replacement);
TF_DROP_IN void TF_ImportGraphDefOptionsRemapControlDependency(TF_ImportGraphDefOptions *options,
                                                               const char *name,
                                                               TF_Operation *replacement);
TF_DROP_IN void TF_ImportGraphDefOptionsAddControlDependency(TF_ImportGraphDefOptions *options,
                                                             TF_Operation *operation);
TF_DROP_IN void TF_ImportGraphDefOptionsAddReturnOutput(TF_ImportGraphDefOptions *options,
                                                        const char *name, int index);
TF_DROP_IN int TF_ImportGraphDefOptionsNumReturnOutputs(const TF_ImportGraphDefOptions *options);
TF_DROP_IN void TF_ImportGraphDefOptionsAddReturnOperation(TF_ImportGraphDefOptions *options,
                                                           const char *name);
TF_DROP_IN int TF_ImportGraphDefOptionsNumReturnOperations(const TF_ImportGraphDefOptions *options);
// Names are never changed: with or without these, one that is taken is an error.
TF_DROP_IN void TF_ImportGraphDefOptionsSetUniquifyNames(TF_ImportGraphDefOptions *options,
                                                         unsigned char enable);
TF_DROP_IN void TF_ImportGraphDefOptionsSetUniquifyPrefix(TF_ImportGraphDefOptions *options,
                                                          unsigned char enable);

TF_DROP_IN void TF_GraphImportGraphDef(TF_Graph *graph, const TF_Buffer *graph_def,
                                       const TF_ImportGraphDefOptions *options, TF_Status *status);
TF_DROP_IN void TF_GraphImportGraphDefWithReturnOutputs(TF_Graph *graph, const TF_Buffer *graph_def,
                                                        const TF_ImportGraphDefOptions *options,
                                                        TF_Output *outputs, int count,
                                                        TF_Status *status);
TF_DROP_IN TF_ImportGraphDefResults *
TF_GraphImportGraphDefWithResults(TF_Graph *graph, const TF_Buffer *graph_def,
                                  const TF_ImportGraphDefOptions *options, TF_Status *status);
TF_DROP_IN void TF_ImportGraphDefResultsReturnOutputs(TF_ImportGraphDefResults *results, int *count,
                                                      TF_Output **outputs);
TF_DROP_IN void TF_ImportGraphDefResultsReturnOperations(TF_ImportGraphDefResults *results,
                                                         int *count, TF_Operation ***operations);
TF_DROP_IN void TF_DeleteImportGraphDefResults(TF_ImportGraphDefResults *results);

// Sessions. Any number of threads may run one at once.

typedef struct TF_SessionOptions TF_SessionOptions;
typedef struct TF_Session TF_Session;
typedef struct TF_DeviceList TF_DeviceList;

TF_DROP_IN TF_SessionOptions *TF_NewSessionOptions(void);
TF_DROP_IN void TF_DeleteSessionOptions(TF_SessionOptions *options);
// A session can only be local, so any target but "" is an error.
TF_DROP_IN void TF_SetTarget(TF_SessionOptions *options, const char *target);
// Of a ConfigProto, `intra_op_parallelism_threads` and `operation_timeout_in_ms` count.
TF_DROP_IN void TF_SetConfig(TF_SessionOptions *options, const void *config, size_t size,
                             TF_Status *status);

TF_DROP_IN TF_Session *TF_NewSession(TF_Graph *graph, const TF_SessionOptions *options,
                                     TF_Status *status);
// `graph` must be empty. `run_options` and `meta_graph_def` may be NULL.
TF_DROP_IN TF_Session *TF_LoadSessionFromSavedModel(const TF_SessionOptions *options,
                                                    const TF_Buffer *run_options,
                                                    const char *folder, const char *const *tags,
                                                    int tag_count, TF_Graph *graph,
                                                    TF_Buffer *meta_graph_def, TF_Status *status);
// The caller deletes the outputs. Of `run_options`, which may be NULL, `timeout_in_ms` counts.
// `run_metadata` stays empty.
TF_DROP_IN void TF_SessionRun(TF_Session *session, const TF_Buffer *run_options,
                              const TF_Output *inputs, TF_Tensor *const *input_values,
                              int input_count, const TF_Output *outputs, TF_Tensor **output_values,
                              int output_count, const TF_Operation *const *targets,
                              int target_count, TF_Buffer *run_metadata, TF_Status *status);
TF_DROP_IN void TF_ExtendSession(TF_Session *session, TF_Status *status);
TF_DROP_IN void TF_CloseSession(TF_Session *session, TF_Status *status);
TF_DROP_IN void TF_DeleteSession(TF_Session *session, TF_Status *status);

// There is one device, the CPU.
TF_DROP_IN TF_DeviceList *TF_SessionListDevices(TF_Session *session, TF_Status *status);
TF_DROP_IN void TF_DeleteDeviceList(TF_DeviceList *list);
TF_DROP_IN int TF_DeviceListCount(const TF_DeviceList *list);
TF_DROP_IN const char *TF_DeviceListName(const TF_DeviceList *list, int index, TF_Status *status);
TF_DROP_IN const char *TF_DeviceListType(const TF_DeviceList *list, int index, TF_Status *status);
TF_DROP_IN int64_t TF_DeviceListMemoryBytes(const TF_DeviceList *list, int index,
                                            TF_Status *status);
TF_DROP_IN uint64_t TF_DeviceListIncarnation(const TF_DeviceList *list, int index,
                                             TF_Status *status);

// Loads a plugin that was built for Trestle (docs/plugins.md).
typedef struct TF_Library TF_Library;
TF_DROP_IN TF_Library *TF_LoadLibrary(const char *path, TF_Status *status);
TF_DROP_IN void TF_DeleteLibraryHandle(TF_Library *library);

#endif
