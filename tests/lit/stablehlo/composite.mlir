// RUN: trestle opt %s -stablehlo-legalize-composite-to-call | FileCheck %s

// CHECK: %[[Y:.*]] = call @square(%arg0) : (tensor<3xf32>) -> tensor<3xf32>
// CHECK-NEXT: return %[[Y]]
func.func @main(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = stablehlo.composite "my.square" %x {composite_attributes = {n = 2}, decomposition = @square}
      : (tensor<3xf32>) -> tensor<3xf32>
  return %0 : tensor<3xf32>
}

func.func private @square(%x: tensor<3xf32>) -> tensor<3xf32> {
  %0 = stablehlo.multiply %x, %x : tensor<3xf32>
  return %0 : tensor<3xf32>
}
