// RUN: trestle opt %s -stablehlo-refine-shapes -canonicalize | FileCheck %s
// RUN: not trestle run %s -s open 2>&1 | FileCheck %s --check-prefix=FAILS

// CHECK-LABEL: @fixed
// CHECK-SAME: -> tensor<3xf32>
// CHECK-NEXT: %[[STEPS:.*]] = stablehlo.constant dense<[0.0{{.*}}, 1.0{{.*}}, 2.0{{.*}}]> : tensor<3xf32>
// CHECK-NEXT: %[[SUM:.*]] = stablehlo.add %arg0, %[[STEPS]] : tensor<3xf32>
// CHECK-NEXT: return %[[SUM]]
func.func @fixed(%given: tensor<3xf32>) -> tensor<?xf32> {
  %x = "tf.Cast"(%given) : (tensor<3xf32>) -> tensor<?xf32>
  %two = stablehlo.constant dense<2> : tensor<i32>
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %ok = stablehlo.compare GE, %n, %two : (tensor<i32>, tensor<i32>) -> tensor<i1>
  stablehlo.custom_call @shape_assertion(%ok) {has_side_effect = true} : (tensor<i1>) -> ()
  %shape = stablehlo.reshape %n : (tensor<i32>) -> tensor<1xi32>
  %0 = stablehlo.dynamic_iota %shape, dim = 0 : (tensor<1xi32>) -> tensor<?xf32>
  %1 = stablehlo.add %x, %0 : tensor<?xf32>
  return %1 : tensor<?xf32>
}

// CHECK-LABEL: @open
// CHECK: stablehlo.get_dimension_size
// CHECK: @shape_assertion
// FAILS: needs two rows
func.func @open(%x: tensor<?xf32>) {
  %two = stablehlo.constant dense<2> : tensor<i32>
  %n = stablehlo.get_dimension_size %x, dim = 0 : (tensor<?xf32>) -> tensor<i32>
  %ok = stablehlo.compare GE, %n, %two : (tensor<i32>, tensor<i32>) -> tensor<i1>
  stablehlo.custom_call @shape_assertion(%ok) {error_message = "needs two rows",
                                               has_side_effect = true} : (tensor<i1>) -> ()
  return
}
