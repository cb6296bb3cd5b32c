// RUN: trestle run %s -s holds
// RUN: not trestle run %s -s differs 2>&1 | FileCheck %s --check-prefix=DIFFERS
// RUN: not trestle run %s -s strays 2>&1 | FileCheck %s --check-prefix=STRAYS

func.func @holds() {
  %x = stablehlo.constant dense<[1.0, 0x7FC00000]> : tensor<2xf32>
  %near = stablehlo.constant dense<[1.0005, 0x7FC00000]> : tensor<2xf32>
  check.expect_eq %x, %x : tensor<2xf32>
  stablehlo.custom_call @check.expect_almost_eq(%x, %near) {has_side_effect = true}
      : (tensor<2xf32>, tensor<2xf32>) -> ()
  return
}

// DIFFERS: check.expect_eq_const failed: element 1 is -7, not 7
func.func @differs() {
  %x = stablehlo.constant dense<[-1, 7]> : tensor<2xi32>
  %0 = stablehlo.negate %x : tensor<2xi32>
  check.expect_eq_const %0, dense<[1, 7]> : tensor<2xi32>
  return
}

// As an op, the check is stricter than as a call.
// STRAYS: check.expect_almost_eq_const failed: element 0
func.func @strays() {
  %x = stablehlo.constant dense<1.0> : tensor<1xf32>
  check.expect_almost_eq_const %x, dense<1.0005> : tensor<1xf32>
  return
}
