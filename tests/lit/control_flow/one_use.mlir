// RUN: trestle opt %s -split-input-file -verify-diagnostics -tf-guarantee-all-funcs-one-use | FileCheck %s

// CHECK-LABEL: @main
// CHECK-NEXT: call @outer()
// CHECK-NEXT: call @[[COPY:outer_[0-9]+]]()
// CHECK: func private @outer()
// CHECK-NEXT: call @inner()
// CHECK: func private @[[COPY]]()
// CHECK-NEXT: call @inner_{{[0-9]+}}()
func.func @main() {
  call @outer() : () -> ()
  call @outer() : () -> ()
  return
}

func.func private @outer() {
  call @inner() : () -> ()
  return
}

func.func private @inner() {
  return
}

// -----

// expected-error @below {{recursive call graph}}
module {
  func.func @forever() {
    call @forever() : () -> ()
    return
  }
}
