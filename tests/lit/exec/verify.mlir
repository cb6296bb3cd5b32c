// RUN: trestle opt %s -split-input-file -verify-diagnostics

func.func @inner_sizes(%a: tensor<?x3xf32>, %b: tensor<4x?xf32>) {
  // expected-error @+1 {{is ill-typed: matrices of shapes [?, 3] and [4, ?] cannot be multiplied}}
  %0 = "exec.matmul"(%a, %b) : (tensor<?x3xf32>, tensor<4x?xf32>) -> tensor<*xf32>
  return
}

// -----

func.func @mixed_elements(%a: tensor<*xf32>, %b: tensor<2xi32>) {
  // expected-error @+1 {{operands of float32 and of int32 don't go together}}
  %0 = "exec.add"(%a, %b) : (tensor<*xf32>, tensor<2xi32>) -> tensor<*xf32>
  return
}

// -----

func.func @result_shape(%a: tensor<?x3xf32>) {
  %order = "exec.const"() {value = dense<[1, 0]> : tensor<2xi64>} : () -> tensor<2xi64>
  // expected-error @+1 {{has a result #0 of 'tensor<2x?xf32>', but its operands give 'tensor<3x?xf32>'}}
  %0 = "exec.transpose"(%a, %order) : (tensor<?x3xf32>, tensor<2xi64>) -> tensor<2x?xf32>
  return
}

// -----

func.func @result_element(%a: tensor<3xf32>) {
  // expected-error @+1 {{but its operands give 'tensor<3xi1>'}}
  %0 = "exec.less"(%a, %a) : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  return
}

// -----

!c = tensor<complex<f32>>
func.func @complex_range(%c: !c) {
  // expected-error @+1 {{exec.range does not support complex64}}
  %0 = "exec.range"(%c, %c, %c) : (!c, !c, !c) -> tensor<?xcomplex<f32>>
  return
}

// -----

func.func @short_bias(%x: tensor<*xf32>, %w: tensor<4x5xf32>, %none: tensor<0xf32>, %bias: tensor<4xf32>) {
  // expected-error @+1 {{operand 3 must have 5 elements, or none}}
  %0 = "exec.fused_dense"(%x, %w, %none, %bias) {depth_rank = 1}
      : (tensor<*xf32>, tensor<4x5xf32>, tensor<0xf32>, tensor<4xf32>) -> tensor<*xf32>
  return
}

// -----

!bytes = tensor<4x4xi8>
func.func @no_levels(%x: !bytes, %scale: tensor<1xf64>, %none: tensor<0xi32>) {
  // expected-error @+1 {{'levels' must have 5 numbers that fit a byte}}
  %0 = "exec.quantized_conv"(%x, %x, %scale, %none) {groups = 1, levels = []}
      : (!bytes, !bytes, tensor<1xf64>, tensor<0xi32>) -> !bytes
  return
}

// -----

func.func @branches_differ(%c: tensor<i1>, %x: tensor<4xf32>) {
  // expected-error @+1 {{passes 'tensor<i1>' on as 'tensor<*xf32>'}}
  %0 = "exec.if"(%c) ({ "exec.yield"(%x) : (tensor<4xf32>) -> () },
                      { "exec.yield"(%c) : (tensor<i1>) -> () }) : (tensor<i1>) -> tensor<*xf32>
  return
}
