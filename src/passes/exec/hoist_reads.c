// Moves each read of a variable up to the last op that may write it, and merges the reads that meet
// there. Reads then stand together instead of splitting a plan, and the value has one reference, as
// an update in place needs. A read after the last assignment takes the assigned value.
//
//   %0 = exec.add(%x, %x)                       %1 = exec.read(%v)
//   %1 = exec.read(%v)                          %0 = exec.add(%x, %x)
//   %2 = exec.gather(%1, %rows)         =>      %2 = exec.gather(%1, %rows)
//   %3 = exec.read(%v)
//   %4 = exec.scatter_nd(%3, %at, %2)           %4 = exec.scatter_nd(%1, %at, %2)
#include "ir/builder.h"
#include "passes/exec/variables.h"
#include "rewrite/pass.h"

static void replace_read(Op *read, Value *value) {
  Builder builder = builder_before(read);
  Type type = result_type(read, 0);
  if (value->type != type) value = build(&builder, OP_EXEC_identity, VALUES(value), type, NO_ATTRS);
  op_replace_with(read, value);
}

// Before a later write the read must stay, or that could not be made in place.
static bool can_forward(const LatestAccess *writes, const Op *write, const Op *read) {
  return op_is(write, OP_EXEC_assign) && accessed_variable(write) == accessed_variable(read) &&
         latest_access(writes, read) == write &&
         type_dtype(operand_type(write, 1)) == type_dtype(result_type(read, 0)) &&
         dtype_class(type_dtype(result_type(read, 0))) != CLASS_OTHER &&
         shapes_compatible(operand_type(write, 1), result_type(read, 0));
}

static void hoist_reads(Arena *arena, Block *block) {
  LatestAccess writes = {.by_variable.arena = arena};
  PtrMap reads = {.arena = arena}, writes_before = {.arena = arena};
  Ops hoisted = {0};
  FOR_EACH(op, body_ops(arena, block)) {
    if (effect_of(op) == CHANGES) {
      note_access(&writes, op);
    } else if (accessed_variable(op)) {
      Op *write = latest_access(&writes, op), *earlier = map_get(&reads, accessed_variable(op));
      if (earlier && map_get(&writes_before, earlier) == write &&
          type_dtype(result_type(earlier, 0)) == type_dtype(result_type(op, 0))) {
        replace_read(op, op_result(earlier, 0));
        continue;
      }
      map_put(&reads, accessed_variable(op), op);
      if (write) map_put(&writes_before, op, write);
      vec_push(arena, &hoisted, op);
    }
  }
  while (hoisted.count) {
    Op *read = vec_pop(&hoisted), *write = map_get(&writes_before, read);
    Op *place = write ? write->next : block->first;
    if (can_forward(&writes, write, read))
      replace_read(read, op_operand(write, 1));
    else if (place != read)
      op_move_before(read, place);
  }
}

static void hoist_within(Arena *arena, const Op *parent) {
  FOR_EACH(region, parent->regions) {
    if (!region->first) continue;
    FOR_OPS(op, region->first) hoist_within(arena, op);
    hoist_reads(arena, region->first);
  }
}

static bool run(PassRun *run) {
  hoist_within(run->scratch, run->op);
  // Handles have no operands, so they can go before all their reads.
  FOR_EACH(handle, ops_of_kind(run->scratch, run->op, OP_EXEC_resource))
    if (handle != handle->block->first) op_move_before(handle, handle->block->first);
  return true;
}

const Pass exec_hoist_reads_pass = {
    .name = "exec-hoist-reads",
    .summary = "Read each variable once between its writes, as early as possible",
    .anchor = ON_FUNCTIONS,
    .run = run,
};
