// RUN: trestle opt %s -tf-readonly-references-to-resources | FileCheck %s

// CHECK: %[[HANDLE:.*]] = "tf.VarHandleOp"() <{container = "", shared_name = "weights"}>
// CHECK: %[[VALUE:.*]] = "tf.ReadVariableOp"(%[[HANDLE]])
// CHECK: return %[[VALUE]]
func.func @main() -> tensor<3xf32> {
  %ref = "tf.VariableV2"() {_class = ["loc:@weights"], container = "", shape = #tf_type.shape<3>, shared_name = ""} : () -> tensor<3x!tf_type.f32ref>
  %value = "tf.Identity"(%ref) : (tensor<3x!tf_type.f32ref>) -> tensor<3xf32>
  return %value : tensor<3xf32>
}
