// RUN: trestle opt %s -canonicalize | FileCheck %s

// x + 0 is not x for x = -0.
// CHECK-LABEL: @identities
// CHECK: %[[SUM:.*]] = arith.addf %arg0, %cst fastmath<nnan> : f32
// CHECK-NEXT: return %arg0, %[[SUM]], %arg1
func.func @identities(%x: f32, %n: i32) -> (f32, f32, i32) {
  %zero = arith.constant 0.0 : f32
  %one = arith.constant 1 : i32
  %0 = arith.subf %x, %zero : f32
  %1 = arith.addf %zero, %x fastmath<nnan> : f32
  %2 = arith.muli %one, %n : i32
  return %0, %1, %2 : f32, f32, i32
}

// CHECK-LABEL: @known_branch
// CHECK-NEXT: return %arg1
func.func @known_branch(%a: i8, %b: i8) -> i8 {
  %no = arith.constant false
  cf.cond_br %no, ^first, ^second(%b : i8)
^first:
  return %a : i8
^second(%c: i8):
  return %c : i8
}

// CHECK-LABEL: @casts
// CHECK-NEXT: %[[SHAPE:.*]] = arith.constant dense<[2, 3]> : tensor<2xindex>
// CHECK-NEXT: %[[CHECKED:.*]] = tensor.cast %arg1 : tensor<?xf32> to tensor<4xf32>
// CHECK-NEXT: %[[BACK:.*]] = tensor.cast %[[CHECKED]]
// CHECK-NEXT: return %[[SHAPE]], %[[BACK]]
func.func @casts(%x: tensor<2x3xf32>, %y: tensor<?xf32>) -> (tensor<2xindex>, tensor<?xf32>) {
  %0 = tensor.cast %x : tensor<2x3xf32> to tensor<*xf32>
  %1 = tensor.cast %0 : tensor<*xf32> to tensor<2x3xf32>
  %2 = shape.shape_of %1 : tensor<2x3xf32> -> tensor<2xindex>
  %3 = tensor.cast %y : tensor<?xf32> to tensor<4xf32>
  %4 = tensor.cast %3 : tensor<4xf32> to tensor<?xf32>
  return %2, %4 : tensor<2xindex>, tensor<?xf32>
}

// CHECK-LABEL: @storage_casts
// CHECK-NEXT: return %arg0
func.func @storage_casts(%x: tensor<2xi8>) -> tensor<2xi8> {
  %0 = "quantfork.scast"(%x) : (tensor<2xi8>) -> tensor<2x!quant.uniform<i8:f32, 0.5>>
  %1 = "quantfork.scast"(%0) : (tensor<2x!quant.uniform<i8:f32, 0.5>>) -> tensor<2xi8>
  return %1 : tensor<2xi8>
}
