// Functions that bindings link against, but that do not serve to run a model. Each reports that it
// is not supported. No header declares them, so a new program learns that when it is compiled.
//
// A function here ignores its arguments up to the status, which are all pointers and integers.
#include "dropin/tensorflow/handles.h"

#define BUILDING                                                                                   \
  "Trestle's libtensorflow runs imported graphs and SavedModels, and builds no graph op by op"
#define EAGER "Trestle's libtensorflow runs graphs in sessions, and no eager ops"
#define PARTIAL_RUNS "Trestle's libtensorflow has no partial runs; use TF_SessionRun"
#define OP_DEFS "Trestle's libtensorflow has no OpDefs"

#define BEFORE_1 void *a UNUSED // NOLINT(bugprone-macro-parentheses): it is a parameter.
#define BEFORE_2 BEFORE_1, void *b UNUSED
#define BEFORE_3 BEFORE_2, void *c UNUSED
#define BEFORE_4 BEFORE_3, void *d UNUSED
#define BEFORE_5 BEFORE_4, void *e UNUSED
#define BEFORE_6 BEFORE_5, void *f UNUSED
#define BEFORE_7 BEFORE_6, void *g UNUSED
#define BEFORE_8 BEFORE_7, void *h UNUSED
#define BEFORE_10 BEFORE_8, void *i UNUSED, void *j UNUSED
#define BEFORE_12 BEFORE_10, void *k UNUSED, void *l UNUSED

// `words` is the number of words before the status, of which a TF_Output takes two. The result is
// NULL, 0 or nothing.
#define REFUSE(name, words, reason)                                                                \
  TF_DROP_IN void *name(BEFORE_##words, TF_Status *status);                                        \
  void *name(BEFORE_##words, TF_Status *status) {                                                  \
    status_fail(status, TF_UNIMPLEMENTED, "%s: %s", #name, reason);                                \
    return NULL;                                                                                   \
  }

REFUSE(TF_FinishOperation, 1, BUILDING)
REFUSE(TF_GraphSetTensorShape, 5, BUILDING)
REFUSE(TF_AddGradients, 6, BUILDING)
REFUSE(TF_AddGradientsWithPrefix, 7, BUILDING)
REFUSE(TF_GraphToFunction, 12, BUILDING)
REFUSE(TF_FunctionImportFunctionDef, 2, BUILDING)
REFUSE(TF_GraphCopyFunction, 3, BUILDING)
REFUSE(TF_SessionPRunSetup, 8, PARTIAL_RUNS)
REFUSE(TF_SessionPRun, 10, PARTIAL_RUNS)
REFUSE(TF_GraphGetOpDef, 3, OP_DEFS)
REFUSE(TF_OperationInputListLength, 2, OP_DEFS)
REFUSE(TF_OperationOutputListLength, 2, OP_DEFS)
REFUSE(TFE_NewOp, 2, EAGER)
REFUSE(TFE_OpAddInput, 2, EAGER)
REFUSE(TFE_OpAddInputList, 3, EAGER)
REFUSE(TFE_OpSetAttrShape, 4, EAGER)
REFUSE(TFE_Execute, 3, EAGER)
REFUSE(TFE_TensorHandleCopyToDevice, 3, EAGER)

// These describe an op, which then cannot be finished or executed, or delete what cannot be made.
#define ACCEPT(name)                                                                               \
  TF_DROP_IN void *name(void);                                                                     \
  void *name(void) { return &description; }

static char description;

// clang-format off
ACCEPT(TF_NewOperation) ACCEPT(TF_SetDevice) ACCEPT(TF_AddInput) ACCEPT(TF_AddInputList)
ACCEPT(TF_AddControlInput) ACCEPT(TF_ColocateWith) ACCEPT(TF_SetAttrString)
ACCEPT(TF_SetAttrStringList) ACCEPT(TF_SetAttrInt) ACCEPT(TF_SetAttrIntList) ACCEPT(TF_SetAttrFloat)
ACCEPT(TF_SetAttrFloatList) ACCEPT(TF_SetAttrBool) ACCEPT(TF_SetAttrBoolList) ACCEPT(TF_SetAttrType)
ACCEPT(TF_SetAttrTypeList) ACCEPT(TF_SetAttrFuncName) ACCEPT(TF_SetAttrShape)
ACCEPT(TF_SetAttrShapeList) ACCEPT(TF_SetAttrTensor) ACCEPT(TF_SetAttrTensorList)
ACCEPT(TF_SetAttrValueProto) ACCEPT(TF_DeleteFunction) ACCEPT(TF_DeletePRunHandle)
ACCEPT(TFE_DeleteOp) ACCEPT(TFE_OpSetAttrString) ACCEPT(TFE_OpSetAttrInt) ACCEPT(TFE_OpSetAttrFloat)
ACCEPT(TFE_OpSetAttrBool) ACCEPT(TFE_OpSetAttrType) ACCEPT(TFE_OpSetAttrIntList)
ACCEPT(TFE_OpSetAttrTypeList)
    // clang-format on
