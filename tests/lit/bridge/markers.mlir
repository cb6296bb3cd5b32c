// RUN: trestle opt %s -tf-canonicalize-compile-and-replicate-attributes | FileCheck %s
// RUN: trestle opt %s -tf-canonicalize-compile-and-replicate-attributes -tf-convert-to-legacy-compile-and-replicate-attributes | FileCheck %s --check-prefix=BACK

!f = tensor<f32>

// CHECK: "tf.Abs"(%arg0) {_replication_info = "step", _xla_compile_device_type = "TPU"}
// CHECK: "tf.Neg"(%0) {_xla_compile_device_type = "GPU", device = "/device:GPU:1"}
// CHECK: "tf.Exp"(%1) :
// BACK: "tf.Abs"(%arg0) {_tpu_replicate = "step"}
// BACK: "tf.Neg"(%0) {_xla_compile_device_type = "GPU",
func.func @f(%x: !f) -> !f {
  %0 = "tf.Abs"(%x) {_tpu_replicate = "step"} : (!f) -> !f
  %1 = "tf.Neg"(%0) {_XlaMustCompile = true, device = "/device:GPU:1"} : (!f) -> !f
  %2 = "tf.Exp"(%1) {_XlaMustCompile = false} : (!f) -> !f
  return %2 : !f
}
