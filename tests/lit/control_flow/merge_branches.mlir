// RUN: trestle opt %s -tf-merge-control-flow | FileCheck %s

// The third tests another value.
// CHECK-LABEL: @main
// CHECK: "tf.IfRegion"(%arg0)
// CHECK-NEXT: "tf.Exp"
// CHECK-NEXT: "tf.Log"
// CHECK-NOT: "tf.IfRegion"(%arg0)
// CHECK: "tf.IfRegion"(%arg1)
func.func @main(%p: tensor<i1>, %q: tensor<i1>, %x: tensor<f32>) -> tensor<f32> {
  %result = "tf_device.cluster"() ({
    %a = "tf.IfRegion"(%p) ({
      %0 = "tf.Exp"(%x) : (tensor<f32>) -> tensor<f32>
      "tf.Yield"(%0) : (tensor<f32>) -> ()
    }, {
      "tf.Yield"(%x) : (tensor<f32>) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
    %b = "tf.IfRegion"(%p) ({
      %0 = "tf.Log"(%a) : (tensor<f32>) -> tensor<f32>
      "tf.Yield"(%0) : (tensor<f32>) -> ()
    }, {
      "tf.Yield"(%a) : (tensor<f32>) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
    %c = "tf.IfRegion"(%q) ({
      "tf.Yield"(%b) : (tensor<f32>) -> ()
    }, {
      "tf.Yield"(%x) : (tensor<f32>) -> ()
    }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
    tf_device.return %c : tensor<f32>
  }) : () -> tensor<f32>
  return %result : tensor<f32>
}
