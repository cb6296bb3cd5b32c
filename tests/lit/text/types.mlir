// RUN: trestle opt %s -allow-unregistered-dialect | trestle opt -allow-unregistered-dialect | FileCheck %s

!pair = tuple<i1, index>

// CHECK: @scalars(i1, si7, ui64, bf16, f8E4M3FN, complex<f64>, none, tuple<i1, index>, tuple<>)
func.func private @scalars(i1, si7, ui64, bf16, f8E4M3FN, complex<f64>, none, !pair, tuple<>)

// CHECK: @shaped(tensor<f32>, tensor<*xi8>, tensor<0x4x?xf32>, vector<2x3xf16>, memref<?xi32, 1>, tensor<2xf32, "tag">)
func.func private @shaped(tensor<f32>, tensor<* x i8>, tensor<0x4 x?xf32>, vector<2x3xf16>,
                          memref<?xi32, 1>, tensor<2xf32, "tag">)

// CHECK: @functions(() -> (), (i1) -> (i2, i3)) -> ((i1) -> i1)
func.func private @functions(() -> (), (i1) -> (i2, i3)) -> ((i1) -> (i1))

// CHECK: @tensorflow(!tf_type.string, !tf_type.int32ref, !tf_type.resource<tensor<2xf32>, tensor<i1>>, !tf_type.variant)
func.func private @tensorflow(!tf_type.string, !tf_type<int32ref>,
                              !tf_type.resource<tensor<2xf32>, tensor<i1>>, !tf_type.variant)

// CHECK: @quantized(!quant.uniform<u8:f32, 5.000000e-01:3>, !quant.uniform<i8<-127:127>:f32:1, {2.000000e+00,2.500000e-01:-1}>, !quant.any<i4>, !quant.calibrated<f32<-1.000000e+00:2.000000e+00>>)
func.func private @quantized(!quant.uniform<ui8<0:255>:f32, 0.5:3>,
                             !quant.uniform<i8<-127:127>:f32:1, {2.0:0, 0.25:-1}>, !quant.any<i4>,
                             !quant.calibrated<f32<-1.0:2.0>>)

// CHECK: @unknown(!other.plain, !other.body<(i1) -> "a>b", <2>>, !other<two words>)
func.func private @unknown(!other.plain, !other.body<(i1) -> "a>b", <2>>, !other<two words>)
