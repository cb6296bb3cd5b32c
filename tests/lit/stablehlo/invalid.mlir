// RUN: trestle opt %s -split-input-file -verify-diagnostics

func.func @no_broadcasting(%a: tensor<2xf32>, %b: tensor<1xf32>) {
  // expected-error @+1 {{requires one shape, but has 'tensor<2xf32>' and 'tensor<1xf32>'}}
  %0 = stablehlo.add %a, %b : (tensor<2xf32>, tensor<1xf32>) -> tensor<2xf32>
  return
}

// -----

func.func @wrong_result(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{requires result #0 to be 'tensor<3x2xf32>', but it is 'tensor<2x3xf32>'}}
  %0 = stablehlo.transpose %a, dims = [1, 0] : (tensor<2x3xf32>) -> tensor<2x3xf32>
  return
}

// -----

func.func @repeated_axis(%a: tensor<2x3xf32>) {
  // expected-error @+1 {{requires dimensions to name different axes below 2, not axis 1}}
  %0 = stablehlo.reverse %a, dims = [1, 1] : tensor<2x3xf32>
  return
}

// -----

func.func @slice_outside(%a: tensor<4xf32>) {
  // expected-error @+1 {{has a range along axis 0 that is not within 'tensor<4xf32>'}}
  %0 = stablehlo.slice %a [2:5] : (tensor<4xf32>) -> tensor<3xf32>
  return
}

// -----

func.func @huge_padding(%a: tensor<4xf32>, %v: tensor<f32>) {
  // expected-error @+1 {{has invalid padding along axis 0}}
  %0 = stablehlo.pad %a, %v, low = [0], high = [0], interior = [9223372036854775807]
    : (tensor<4xf32>, tensor<f32>) -> tensor<4xf32>
  return
}

// -----

func.func @features(%x: tensor<1x8x3xf32>, %w: tensor<2x2x4xf32>) {
  // expected-error @+1 {{that does not fit the features of 'tensor<1x8x3xf32>'}}
  %0 = stablehlo.convolution(%x, %w) dim_numbers = [b, 0, f]x[0, i, o]->[b, 0, f], window = {}
    {batch_group_count = 1 : i64, feature_group_count = 1 : i64}
    : (tensor<1x8x3xf32>, tensor<2x2x4xf32>) -> tensor<1x7x4xf32>
  return
}

// -----

// expected-error @+1 {{expected 'b', 'f' and the numbers from 0, once each}}
func.func private @labels() attributes {x = #stablehlo.conv<[b, 1, f]x[0, i, o]->[b, 0, f]>}

// -----

func.func @comparator(%a: tensor<4xf32>) {
  // expected-error @+1 {{requires returned value #0 to be 'tensor<i1>', but it is 'tensor<f32>'}}
  %0 = "stablehlo.sort"(%a) ({
  ^bb0(%x: tensor<f32>, %y: tensor<f32>):
    stablehlo.return %x : tensor<f32>
  }) : (tensor<4xf32>) -> tensor<4xf32>
  return
}
