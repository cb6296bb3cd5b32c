// RUN: trestle opt %s -tf-embedding-sequencing --verify-numerics 2>&1 | FileCheck %s --check-prefix=TURNS
// RUN: trestle opt %s -tf-embedding-pipelining --verify-numerics 2>&1 | FileCheck %s --check-prefix=OVERLAP
// RUN: trestle opt %s -tf-embedding-pipelining -o %t.mlir && trestle run %t.mlir | FileCheck %s --check-prefix=SUMS

// No lookup here depends on an update, so even pipelining keeps the values, for any number of steps.
// SUMS: = 0
// SUMS: = 0
// SUMS: = -2
// SUMS: = -60

!i = tensor<i32>

// TURNS-NOT: {{error|unverified}}
// TURNS-LABEL: func.func private @body
// TURNS-NEXT: f = @_func_non_tpu
// TURNS-NEXT: f = @_func_sc_forward
// TURNS-NEXT: f = @_func_core_tpu
// TURNS-NEXT: f = @_func_sc_backward
// TURNS-NEXT: return

// OVERLAP-NOT: {{error|unverified}}
// OVERLAP-LABEL: func.func private @new_while_body
// OVERLAP-NEXT: f = @finish_step_nm2
// OVERLAP-NEXT: f = @core_tpu
// OVERLAP-NEXT: f = @non_tpu
// OVERLAP-NEXT: f = @start_step_0
// OVERLAP-NEXT: f = @cond
func.func @main() -> (!i, !i, !i, !i) {
  %0 = "tf.Const"() {value = dense<0> : !i} : () -> !i
  %1 = "tf.Const"() {value = dense<1> : !i} : () -> !i
  %2 = "tf.Const"() {value = dense<2> : !i} : () -> !i
  %5 = "tf.Const"() {value = dense<5> : !i} : () -> !i
  %a = call @train(%0) : (!i) -> !i
  %b = call @train(%1) : (!i) -> !i
  %c = call @train(%2) : (!i) -> !i
  %d = call @train(%5) : (!i) -> !i
  return %a, %b, %c, %d : !i, !i, !i, !i
}

func.func private @train(%steps: !i) -> !i {
  %zero = "tf.Const"() {value = dense<0> : !i} : () -> !i
  %0:3 = "tf.While"(%zero, %steps, %zero) {cond = @cond, body = @body, is_stateless = false} : (!i, !i, !i) -> (!i, !i, !i)
  return %0#2 : !i
}

func.func private @cond(%step: !i, %steps: !i, %sum: !i) -> tensor<i1> {
  %0 = "tf.Less"(%step, %steps) : (!i, !i) -> tensor<i1>
  return %0 : tensor<i1>
}

func.func private @body(%step: !i, %steps: !i, %sum: !i) -> (!i, !i, !i) {
  "tf.TPUReplicateMetadata"() {_replication_info = "c", _xla_compile_device_type = "TPU", num_replicas = 2} : () -> ()
  %status = "tf.TPUCompilationResult"() {_tpu_compilation_status = "c"} : () -> tensor<!tf_type.string>
  %x = "tf.TPUReplicatedInput"(%step, %step) : (!i, !i) -> !i
  %looked_up = "tf.Square"(%x) {_embedding_pipelining = "forward", _replication_info = "c", _xla_compile_device_type = "TPU"} : (!i) -> !i
  %dense = "tf.Neg"(%looked_up) {_replication_info = "c", _xla_compile_device_type = "TPU"} : (!i) -> !i
  %update = "tf.Sub"(%dense, %looked_up) {_embedding_pipelining = "backward", _replication_info = "c", _xla_compile_device_type = "TPU"} : (!i, !i) -> !i
  %y:2 = "tf.TPUReplicatedOutput"(%update) : (!i) -> (!i, !i)
  %total = "tf.AddV2"(%sum, %y#1) : (!i, !i) -> !i
  %one = "tf.Const"() {value = dense<1> : !i} : () -> !i
  %next = "tf.AddV2"(%step, %one) : (!i, !i) -> !i
  return %next, %steps, %total : !i, !i, !i
}
