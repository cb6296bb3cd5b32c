// RUN: trestle opt %s -tf-saved-model-optimize-global-tensors | FileCheck %s --check-prefix=MARKED
// RUN: trestle opt %s -tf-saved-model-optimize-global-tensors -tf-saved-model-freeze-global-tensors=allow-mutable-tensors | FileCheck %s --check-prefix=FROZEN
// RUN: not trestle opt %s -tf-saved-model-freeze-global-tensors 2>&1 | FileCheck %s --check-prefix=STRICT
// RUN: trestle opt %s -tf-saved-model-lower-global-tensors | FileCheck %s --check-prefix=NAMED

!table = tensor<!tf_type.resource<tensor<3xf32>>>
!count = tensor<!tf_type.resource<tensor<f32>>>

// MARKED: global_tensor"() <{sym_name = "table"
// MARKED-NEXT: global_tensor"() <{is_mutable, sym_name = "count"
// MARKED-NOT: "spare"

// The table's handle no longer goes round the loop, and the gather reads a constant.
// FROZEN-NOT: sym_name = "table"
// FROZEN: sym_name = "count"
// FROZEN: func @step(%arg0: tensor<i32> {{.*}}, %arg1: {{[^,]*}}@count})
// FROZEN: "tf.WhileRegion"(%arg0)
// FROZEN: %[[TABLE:.*]] = "tf.Const"() <{value = dense<[1.000000e+00, 2.000000e+00, 3.000000e+00]>
// FROZEN: "tf.GatherV2"(%[[TABLE]],

// STRICT: is not immutable

// NAMED: session_initializer"() <{initializers = [@restore_variables]}>
// NAMED: func @step(%arg0: tensor<i32> {tf_saved_model.index_path = ["i"]})
// NAMED: "tf.VarHandleOp"() <{shared_name = "table"}>
// NAMED: func @restore_variables
// NAMED-COUNT-3: "tf.AssignVariableOp"
module attributes {tf_saved_model.semantics} {
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "table", type = tensor<3xf32>, value = dense<[1.0, 2.0, 3.0]> : tensor<3xf32>} : () -> ()
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "count", type = tensor<f32>, value = dense<0.0> : tensor<f32>} : () -> ()
  "tf_saved_model.global_tensor"() {is_mutable, sym_name = "spare", type = tensor<f32>, value = dense<0.0> : tensor<f32>} : () -> ()
  func.func @step(%i: tensor<i32> {tf_saved_model.index_path = ["i"]},
                  %table: !table {tf_saved_model.bound_input = @table},
                  %count: !count {tf_saved_model.bound_input = @count})
      attributes {tf_saved_model.exported_names = ["step"]} {
    %r:2 = "tf.WhileRegion"(%table, %i) ({
    ^bb0(%t: !table, %n: tensor<i32>):
      %go = "tf.Less"(%n, %i) : (tensor<i32>, tensor<i32>) -> tensor<i1>
      "tf.Yield"(%go) : (tensor<i1>) -> ()
    }, {
    ^bb0(%t: !table, %n: tensor<i32>):
      %same = "tf.Identity"(%t) : (!table) -> !table
      %item = "tf.ResourceGather"(%same, %n) : (!table, tensor<i32>) -> tensor<f32>
      "tf.AssignAddVariableOp"(%count, %item) : (!count, tensor<f32>) -> ()
      "tf.Yield"(%same, %n) : (!table, tensor<i32>) -> ()
    }) {is_stateless = false} : (!table, tensor<i32>) -> (!table, tensor<i32>)
    return
  }
}
