#include "plugin/internal.h"

static char *keep(TF_KernelBuilder *builder, const char *text) {
  char *copy = strdup(text);
  builder->lacks_memory |= !copy;
  return copy;
}

TF_KernelBuilder *TF_NewKernelBuilder(const char *op_name, const char *device,
                                      void *(*create)(TF_OpKernelConstruction *),
                                      void (*compute)(void *, TF_OpKernelContext *),
                                      void (*destroy)(void *)) {
  TF_KernelBuilder *builder = malloc(sizeof *builder);
  if (!builder) return NULL;
  *builder = (TF_KernelBuilder){.create = create,
                                .compute = compute,
                                .destroy = destroy,
                                .is_for_cpu = !strcmp(device, "CPU") || !strcmp(device, "DEFAULT")};
  builder->op_name = keep(builder, op_name);
  return builder;
}

TF_KernelBuilder *TF_NewAsyncKernelBuilder(const char *op_name, const char *device,
                                           void *(*create)(TF_OpKernelConstruction *),
                                           void (*compute)(void *, TF_OpKernelContext *,
                                                           TF_AsyncOpKernelDoneCallback *),
                                           void (*destroy)(void *)) {
  TF_KernelBuilder *builder = TF_NewKernelBuilder(op_name, device, create, NULL, destroy);
  if (builder) builder->compute_async = compute;
  return builder;
}

void TF_DeleteKernelBuilder(TF_KernelBuilder *builder) {
  if (!builder) return;
  for (int i = 0; i < builder->constraint_count; i++) free(builder->constraints[i].attr);
  free(builder->op_name);
  free(builder->label);
  free(builder);
}

void TF_KernelBuilder_TypeConstraint(TF_KernelBuilder *builder, const char *attr_name,
                                     TF_DataType type, TF_Status *status) {
  if (builder->constraint_count == MAX_TYPE_CONSTRAINTS) {
    builder->lacks_memory = true;
    status_fail(status, TF_RESOURCE_EXHAUSTED, "a kernel has at most %d type constraints",
                MAX_TYPE_CONSTRAINTS);
    return;
  }
  builder->constraints[builder->constraint_count].attr = keep(builder, attr_name);
  builder->constraints[builder->constraint_count++].dtype = (DType)type;
  status_ok(status);
}

void TF_KernelBuilder_Label(TF_KernelBuilder *builder, const char *label) {
  free(builder->label);
  builder->label = keep(builder, label);
}

void TF_KernelBuilder_Priority(TF_KernelBuilder *builder, int32_t priority) {
  builder->priority = priority;
}

void TF_KernelBuilder_HostMemory(TF_KernelBuilder *builder UNUSED, const char *arg_name UNUSED) {}

void TF_RegisterKernelBuilder(const char *kernel_name, TF_KernelBuilder *builder,
                              TF_Status *status) {
  TF_Status outcome;
  if (builder->lacks_memory)
    status_fail(&outcome, TF_RESOURCE_EXHAUSTED, "there is no room for all of it");
  else if (!builder->compute && !builder->compute_async)
    status_fail(&outcome, TF_INVALID_ARGUMENT, "it has no function to compute with");
  else
    register_kernel(builder, &outcome);
  if (outcome.code != TF_OK) {
    fail_within(&outcome.error, "the kernel %s", kernel_name);
    note_failed_registration(&outcome);
    TF_DeleteKernelBuilder(builder);
  }
  if (status) *status = outcome;
}
