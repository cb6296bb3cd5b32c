// RUN: trestle opt %s -tfl-prepare-hlo --verify-numerics | FileCheck %s --check-prefix=PREPARED
// RUN: trestle opt %s -tfl-prepare-hlo -tfl-legalize-hlo --verify-numerics | FileCheck %s
// RUN: trestle opt %s -tfl-pipeline --verify-numerics | FileCheck %s --check-prefix=WHOLE

// PREPARED-LABEL: @channels_first
// PREPARED: dim_numbers = [b, 0, 1, f]x[o, 0, 1, i]->[b, 0, 1, f]
// CHECK-LABEL: @channels_first
// CHECK: "tfl.conv_2d"
// CHECK-SAME: padding = "SAME", stride_h = 1 : i32, stride_w = 2 : i32
func.func @channels_first(%x: tensor<1x2x9xf32>, %w: tensor<4x2x3xf32>) -> tensor<1x4x5xf32> {
  %0 = stablehlo.convolution(%x, %w) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0],
      window = {stride = [2], pad = [[1, 1]]} {batch_group_count = 1, feature_group_count = 1}
      : (tensor<1x2x9xf32>, tensor<4x2x3xf32>) -> tensor<1x4x5xf32>
  return %0 : tensor<1x4x5xf32>
}

// PREPARED-LABEL: @remainder
// PREPARED-COUNT-2: "tfl.abs"
// CHECK-LABEL: @remainder
// CHECK: tfl.floor_mod
func.func @remainder(%x: tensor<6xf32>, %y: tensor<6xf32>) -> tensor<6xf32> {
  %0 = stablehlo.remainder %x, %y : tensor<6xf32>
  return %0 : tensor<6xf32>
}

// CHECK-LABEL: @rows_out_of_range
// CHECK: "tfl.gather_nd"
func.func @rows_out_of_range(%x: tensor<3x2xf32>) -> tensor<2x2xf32> {
  %rows = stablehlo.constant dense<[[7], [-2]]> : tensor<2x1xi32>
  %0 = "stablehlo.gather"(%x, %rows) <{slice_sizes = array<i64: 1, 2>, dimension_numbers =
      #stablehlo.gather<offset_dims = [1], collapsed_slice_dims = [0], start_index_map = [0],
      index_vector_dim = 1>}> : (tensor<3x2xf32>, tensor<2x1xi32>) -> tensor<2x2xf32>
  return %0 : tensor<2x2xf32>
}

// CHECK-LABEL: @least_of_pairs
// CHECK: "tfl.neg"
// CHECK: "tfl.max_pool_2d"
// CHECK: "tfl.neg"
func.func @least_of_pairs(%x: tensor<3x8xf32>) -> tensor<3x4xf32> {
  %top = stablehlo.constant dense<0x7F800000> : tensor<f32>
  %0 = "stablehlo.reduce_window"(%x, %top) <{window_dimensions = array<i64: 1, 2>,
      window_strides = array<i64: 1, 2>}> ({
  ^bb0(%a: tensor<f32>, %b: tensor<f32>):
    %1 = stablehlo.minimum %a, %b : tensor<f32>
    stablehlo.return %1 : tensor<f32>
  }) : (tensor<3x8xf32>, tensor<f32>) -> tensor<3x4xf32>
  return %0 : tensor<3x4xf32>
}

// CHECK-LABEL: @masked_mean
// CHECK: "tfl.select"
// CHECK: "tfl.sum"
// WHOLE-LABEL: @masked_mean
// WHOLE-NOT: tfl.broadcast_to
// WHOLE: %[[KEPT:.*]] = "tfl.select_v2"(%arg1, %arg0,
// WHOLE-NEXT: %[[MEAN:.*]] = "tfl.mean"(%[[KEPT]],
// WHOLE-NEXT: return %[[MEAN]]
func.func @masked_mean(%x: tensor<2x5xf32>, %mask: tensor<5xi1>) -> tensor<2xf32> {
  %zero = stablehlo.constant dense<0.0> : tensor<f32>
  %five = stablehlo.constant dense<5.0> : tensor<2xf32>
  %0 = stablehlo.broadcast_in_dim %mask, dims = [1] : (tensor<5xi1>) -> tensor<2x5xi1>
  %1 = stablehlo.broadcast_in_dim %zero, dims = [] : (tensor<f32>) -> tensor<2x5xf32>
  %2 = stablehlo.select %0, %x, %1 : tensor<2x5xi1>, tensor<2x5xf32>
  %3 = stablehlo.reduce(%2 init: %zero) applies stablehlo.add across dimensions = [1]
      : (tensor<2x5xf32>, tensor<f32>) -> tensor<2xf32>
  %4 = stablehlo.divide %3, %five : tensor<2xf32>
  return %4 : tensor<2xf32>
}

// LiteRT adds no u32, so the op is raised again, and takes another type.
// WHOLE-LABEL: @unsigned_sum
// WHOLE: tfl.add {{.*}} : tensor<3xi{{32|64}}>
func.func @unsigned_sum(%x: tensor<3xui32>, %y: tensor<3xui32>) -> tensor<3xui32> {
  %0 = stablehlo.add %x, %y : tensor<3xui32>
  return %0 : tensor<3xui32>
}

// PREPARED-LABEL: @three_ways
// PREPARED-COUNT-2: "stablehlo.if"
// CHECK-LABEL: @three_ways
// CHECK-COUNT-2: "tfl.if"
func.func @three_ways(%index: tensor<i32>, %x: tensor<f32>) -> tensor<f32> {
  %0 = "stablehlo.case"(%index) ({
    %1 = stablehlo.sine %x : tensor<f32>
    stablehlo.return %1 : tensor<f32>
  }, {
    %1 = stablehlo.cosine %x : tensor<f32>
    stablehlo.return %1 : tensor<f32>
  }, {
    stablehlo.return %x : tensor<f32>
  }) : (tensor<i32>) -> tensor<f32>
  return %0 : tensor<f32>
}
