// RUN: trestle opt %s -split-input-file -verify-diagnostics

func.func @no_steps(%x: tensor<4xf32>) {
  // expected-error @+1 {{it must have from 1 to 48 steps}}
  %0 = "exec.chain"(%x) {steps = []} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @too_many_steps(%x: tensor<4xf32>) {
  // expected-error @+1 {{it must have from 1 to 48 steps}}
  %0 = "exec.chain"(%x) {steps = [[], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], [], []]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @empty_step(%x: tensor<4xf32>) {
  // expected-error @+1 {{a step is malformed}}
  %0 = "exec.chain"(%x) {steps = [[]]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @step_is_no_list(%x: tensor<4xf32>) {
  // expected-error @+1 {{a step is malformed}}
  %0 = "exec.chain"(%x) {steps = ["exec.neg"]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @name_is_a_number(%x: tensor<4xf32>) {
  // expected-error @+1 {{a step is malformed}}
  %0 = "exec.chain"(%x) {steps = [[[1, 0], "exec.neg"]]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @name_is_missing(%x: tensor<4xf32>) {
  // expected-error @+1 {{a step is malformed}}
  %0 = "exec.chain"(%x) {steps = [[0, {}]]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @unknown_op(%x: tensor<4xf32>) {
  // expected-error @+1 {{a step is malformed}}
  %0 = "exec.chain"(%x) {steps = [["neg", 0]]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @op_with_effects(%x: tensor<4xf32>) {
  // expected-error @+1 {{a step is malformed}}
  %0 = "exec.attention"(%x) {steps = [["exec.assign", 0, 0]]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @nested_program(%x: tensor<4xf32>) {
  // expected-error @+1 {{a step is malformed}}
  %0 = "exec.chain"(%x) {steps = [["exec.chain", 0, {steps = [["exec.neg", 0]]}]]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @too_few_operands(%x: tensor<4xf32>) {
  // expected-error @+1 {{a step is malformed}}
  %0 = "exec.chain"(%x) {steps = [["exec.add", 0]]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @too_many_operands(%x: tensor<4xf32>) {
  // expected-error @+1 {{a step is malformed}}
  %0 = "exec.chain"(%x) {steps = [["exec.neg", 0, 0, 0]]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @extra_operand(%x: tensor<4xf32>) {
  // expected-error @+1 {{a step is malformed}}
  %0 = "exec.chain"(%x) {steps = [["exec.neg", 0, 1]]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @no_such_type(%x: tensor<4xf32>) {
  // expected-error @+1 {{a step is malformed}}
  %0 = "exec.chain"(%x) {steps = [["exec.cast", 0, {type = 99}]]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @reads_ahead(%x: tensor<4xf32>) {
  // expected-error @+1 {{a step reads a value that it cannot have}}
  %0 = "exec.chain"(%x) {steps = [["exec.add", 0, 1]]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @negative_operand(%x: tensor<4xf32>) {
  // expected-error @+1 {{a step reads a value that it cannot have}}
  %0 = "exec.embedding_bag"(%x) {steps = [["exec.neg", -1]]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @ill_typed_step(%x: tensor<4xf32>) {
  // expected-error @+1 {{the condition is not of bool}}
  %0 = "exec.chain"(%x) {steps = [["exec.select", 0, 0, 0]]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @result_is_an_input(%x: tensor<4xf32>) {
  // expected-error @+1 {{each result must be that of a step of its own}}
  %0 = "exec.chain"(%x) {steps = [["exec.neg", 0]], results = [0]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @result_is_too_far(%x: tensor<4xf32>) {
  // expected-error @+1 {{each result must be that of a step of its own}}
  %0 = "exec.chain"(%x) {steps = [["exec.neg", 0]], results = [2]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @too_many_results(%x: tensor<4xf32>) {
  // expected-error @+1 {{it must list each of its results}}
  %0 = "exec.chain"(%x) {steps = [["exec.neg", 0], ["exec.neg", 1]], results = [1, 2]} : (tensor<4xf32>) -> tensor<4xf32>
  return
}

// -----

func.func @computed_parameter(%x: tensor<4xf32>, %n: tensor<1xi32>) {
  // expected-error @+1 {{a step reads a value that it cannot have}}
  %0 = "exec.chain"(%x, %n) {steps = [["exec.abs", 1], ["exec.reverse", 0, 2]]} : (tensor<4xf32>, tensor<1xi32>) -> tensor<4xf32>
  return
}
