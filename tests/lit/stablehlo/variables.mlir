// RUN: trestle opt %s -stablehlo-unbind-variables -stablehlo-name-main | FileCheck %s
// RUN: trestle opt %s -stablehlo-unbind-variables -stablehlo-bind-variables \
// RUN:   | FileCheck %s --check-prefix=BOUND

// CHECK-NOT: global_tensor
// CHECK: func.func @main(
// CHECK-SAME: %arg1: tensor<f32> {{.*}}trestle.initial_value = dense<2.000000e+00> : tensor<f32>, trestle.variable = "total"}
// CHECK-SAME: -> (tensor<f32> {{.*}}, tensor<f32> {{.*}}trestle.variable = "total"})
// CHECK-SAME: exported_names = ["serving_default"]
// CHECK-NEXT: %[[SUM:.*]] = "tf.AddV2"(%arg1, %arg0)
// CHECK-NEXT: return %arg1, %[[SUM]]

// BOUND: "tf_saved_model.global_tensor"() <{is_mutable, sym_name = "total"
// BOUND: tf_saved_model.bound_input = @total
// BOUND: %[[OLD:.*]] = "tf.ReadVariableOp"(%arg1)
// BOUND: "tf.AssignVariableOp"(%arg1,
// BOUND-NEXT: return %[[OLD]] :
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "total", type = tensor<f32>,
                                    value = dense<2.0> : tensor<f32>} : () -> ()
  func.func @step(%x: tensor<f32> {tf_saved_model.index_path = ["x"]},
                  %v: tensor<!tf_type.resource<tensor<f32>>> {tf_saved_model.bound_input = @total})
      -> (tensor<f32> {tf_saved_model.index_path = ["before"]})
      attributes {tf_saved_model.exported_names = ["serving_default"]} {
    %0 = "tf.ReadVariableOp"(%v) : (tensor<!tf_type.resource<tensor<f32>>>) -> tensor<f32>
    %1 = "tf.AddV2"(%0, %x) : (tensor<f32>, tensor<f32>) -> tensor<f32>
    "tf.AssignVariableOp"(%v, %1) : (tensor<!tf_type.resource<tensor<f32>>>, tensor<f32>) -> ()
    return %0 : tensor<f32>
  }
}
