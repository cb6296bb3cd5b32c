// RUN: trestle opt %s -cse | FileCheck %s

!var = tensor<!tf_type.resource<tensor<f32>>>

// CHECK-LABEL: func @swapped_operands
// CHECK-NEXT: %[[SUM:.*]] = "tf.AddV2"
// CHECK-NEXT: %[[ONE_WAY:.*]] = "tf.Sub"(%arg0, %arg1)
// CHECK-NEXT: %[[OTHER_WAY:.*]] = "tf.Sub"(%arg1, %arg0)
// CHECK-NEXT: return %[[SUM]], %[[SUM]], %[[ONE_WAY]], %[[OTHER_WAY]]
func.func @swapped_operands(%x: tensor<f32>, %y: tensor<f32>) -> (tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>) {
  %0 = "tf.AddV2"(%x, %y) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %1 = "tf.AddV2"(%y, %x) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %2 = "tf.Sub"(%x, %y) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %3 = "tf.Sub"(%y, %x) : (tensor<f32>, tensor<f32>) -> tensor<f32>
  %unused = "tf.Exp"(%x) : (tensor<f32>) -> tensor<f32>
  return %0, %1, %2, %3 : tensor<f32>, tensor<f32>, tensor<f32>, tensor<f32>
}

// CHECK-LABEL: func @reads_around_a_write
// CHECK-NEXT: %[[OLD:.*]] = "tf.ReadVariableOp"
// CHECK-NEXT: "tf.AssignVariableOp"
// CHECK-NEXT: %[[NEW:.*]] = "tf.ReadVariableOp"
// CHECK-NEXT: return %[[OLD]], %[[OLD]], %[[NEW]]
func.func @reads_around_a_write(%v: !var, %x: tensor<f32>) -> (tensor<f32>, tensor<f32>, tensor<f32>) {
  %0 = "tf.ReadVariableOp"(%v) : (!var) -> tensor<f32>
  %1 = "tf.ReadVariableOp"(%v) : (!var) -> tensor<f32>
  "tf.AssignVariableOp"(%v, %x) : (!var, tensor<f32>) -> ()
  %2 = "tf.ReadVariableOp"(%v) : (!var) -> tensor<f32>
  return %0, %1, %2 : tensor<f32>, tensor<f32>, tensor<f32>
}

// An op in one branch serves neither the other branch nor what follows them.
// CHECK-LABEL: func @branches
// CHECK-COUNT-3: "tf.Exp"
// CHECK-NOT: "tf.Exp"
func.func @branches(%p: tensor<i1>, %x: tensor<f32>) -> (tensor<f32>, tensor<f32>) {
  %0 = "tf.IfRegion"(%p) ({
    %a = "tf.Exp"(%x) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%a) : (tensor<f32>) -> ()
  }, {
    %b = "tf.Exp"(%x) : (tensor<f32>) -> tensor<f32>
    "tf.Yield"(%b) : (tensor<f32>) -> ()
  }) {is_stateless = true} : (tensor<i1>) -> tensor<f32>
  %1 = "tf.Exp"(%x) : (tensor<f32>) -> tensor<f32>
  return %0, %1 : tensor<f32>, tensor<f32>
}
