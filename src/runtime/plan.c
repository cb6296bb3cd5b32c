#include "runtime/plan.h"

#include <limits.h>

#include "base/arena_ranges.h"
#include "runtime/bounds.h"
#include "runtime/workspace.h"

enum {
  // A site keeps its latest plans, and earlier ones while all the runner's fit in these bytes, and
  // in this share of its memory limit.
  LATEST_PLANS = 16,
  MAX_PLANS = 1024,
  MAX_PLAN_BYTES = 16 << 20,
  PLANS_SHARE = 256,
  MAX_KNOWN_COUNT = 1024, // The most elements of a result that is computed while planning.
  // The most bytes of a slice at a computed position that stays in a plan. There it is a copy, and
  // outside it may be a view.
  MAX_LATE_SIZE = 16 << 10,
};

typedef enum {
  PLACE_KNOWN,     // A constant, or computed while planning.
  PLACE_INPUT,     // In a slot that was filled before the plan.
  PLACE_WORKSPACE, // It dies within the plan.
  PLACE_STORAGE,   // It, or a view of it, outlives the plan.
} Place;

typedef struct Planned {
  Slot value; // First, so that a kernel's tensor leads here.
  int slot;
  struct Planned *root; // Whose memory it lies in: itself, unless it is a view.
  int64_t offset;       // In that memory.
  int last_use;
  // Of a root.
  Place place;
  Lifetime lifetime;
  bool is_dead_afterwards;     // Of an input: the plan has its last use.
  const struct Planned *donor; // The view of an input whose storage it takes, if it can.
  bool is_written_back;        // The donor is (code.h).
} Planned;
typedef Vec(Planned *) PlannedList;

typedef struct {
  Call call;
  Planned *scratch; // May be NULL.
} PlannedCall;

typedef struct Plan {
  Arena *arena;
  size_t size; // Of all that it holds.
  int end;
  PlannedList inputs;  // Their shapes are the plan's key.
  PlannedList stored;  // The roots in PLACE_STORAGE.
  PlannedList moving;  // Views whose root may lie elsewhere on each run.
  PlannedList fixed;   // All that lies in the workspace.
  PlannedList outputs; // The others that later instructions use.
  PlannedList owners;  // The results that were computed while planning. No others hold storage.
  Vec(PlannedCall) calls;
  SlotList dying;
  size_t workspace_size;
  const void *workspace; // What `fixed` points into.
} Plan;

typedef struct Planner {
  Runner *runner;
  Plan *plan;
  Arena *scratch;
  const Body *body;
  PtrMap by_slot;
  PlannedList values; // Of the instructions that are in the plan so far.
  int input_count;    // Likewise.
} Planner;

static bool same_form(const Tensor *a, const Tensor *b) {
  if (a->dtype != b->dtype || a->shape.rank != b->shape.rank) return false;
  for (int i = 0; i < a->shape.rank; i++)
    if (a->shape.dims[i] != b->shape.dims[i]) return false;
  return true;
}

// Making a plan.

static Planned *planned_create(Planner *planner, Place place, int slot) {
  Planned *planned = NEW(planner->plan->arena, Planned);
  planned->slot = slot;
  planned->root = planned;
  planned->place = place;
  if (slot >= 0) map_put(&planner->by_slot, &planner->runner->frame->slots[slot], planned);
  return planned;
}

static Planned *planned_operand(Planner *planner, const Operand *operand) {
  if (operand->constant) {
    Planned *constant = planned_create(planner, PLACE_KNOWN, -1);
    constant->value = operand->constant->value;
    return constant;
  }
  const Slot *slot = &planner->runner->frame->slots[operand->slot];
  Planned *planned = map_get(&planner->by_slot, slot);
  if (!planned) {
    planned = planned_create(planner, PLACE_INPUT, operand->slot);
    planned->value.tensor = slot->tensor;
    planned->value.tensor.data = NULL;
    vec_push(planner->plan->arena, &planner->plan->inputs, planned);
  }
  planned->is_dead_afterwards |= operand->is_last;
  planned->lifetime.last = (int)max_int(planned->lifetime.last, planner->plan->end);
  return planned;
}

void plan_view(Tensor *result, const Tensor *operand, int64_t offset) {
  Planned *view = (Planned *)result;
  const Planned *viewed = (const Planned *)operand;
  view->root = viewed->root;
  view->offset = viewed->offset + offset;
}

void plan_retain(const Tensor *operand) {
  ((const Planned *)operand)->root->lifetime.last = INT_MAX;
}

static bool is_view(const Planned *planned) { return planned->root != planned; }

// The bytes of strings last for one call only, so no plan holds any.
static bool can_compute_now(const Call *call) {
  if (!call->instruction->is_pure) return false;
  for (int i = 0; i < call->in_count && !call->kernel->ignores_data; i++)
    if (!call->in[i]->data) return false;
  for (int i = 0; i < call->out_count; i++)
    if (tensor_count(call->out[i]) > MAX_KNOWN_COUNT || call->out[i]->dtype == DT_STRING)
      return false;
  return true;
}

static void compute_now(Planner *planner, const Call *call) {
  for (int i = 0; i < call->out_count; i++) {
    Planned *result = (Planned *)call->out[i];
    *result = (Planned){.slot = result->slot, .root = result, .place = PLACE_KNOWN};
    vec_push(planner->plan->arena, &planner->plan->owners, result);
  }
  planner->runner->planner = NULL;
  run_alone(planner->runner, call->instruction, call->in);
  planner->runner->planner = planner;
}

// Whether the call is the last to read the operand's memory, and reads it in one way only.
static bool may_overwrite(const Call *call, int operand, int position) {
  const Planned *planned = (const Planned *)call->in[operand];
  if (!(call->may_overwrite >> operand & 1) || planned->root->lifetime.last > position)
    return false;
  for (int i = 0; i < call->in_count; i++) {
    const Planned *other = (const Planned *)call->in[i];
    if (other->root != planned->root) continue;
    if (i >= 32 || !(call->may_overwrite >> i & 1) || other->offset != planned->offset ||
        tensor_size(call->in[i]) != tensor_size(call->out[0]))
      return false;
  }
  return true;
}

// Puts the first result in the memory of an operand, if one allows it. A donor comes first.
static void reuse_operand(const Call *call, int position) {
  const Tensor *reused = NULL;
  for (int i = 0; i < call->in_count && i < 32; i++) {
    if (!may_overwrite(call, i, position)) continue;
    Planned *result = (Planned *)call->out[0];
    const Planned *operand = (const Planned *)call->in[i], *root = operand->root;
    size_t size = tensor_size(call->out[0]);
    bool is_written_back = call->instruction->operands[i].is_written_back;
    if (root->place == PLACE_INPUT && root->is_dead_afterwards && size >= MIN_DONATED_SIZE &&
        (is_written_back || call->kernel->updates_in_place)) {
      result->donor = operand;
      result->is_written_back = is_written_back;
      return;
    }
    if (!reused && root->place == PLACE_WORKSPACE && root->lifetime.size == size)
      reused = call->in[i];
  }
  if (reused) plan_view(call->out[0], reused, 0);
}

static void add_call(Planner *planner, Call *call, int position) {
  call->may_overwrite |= call->kernel->updates_in_place;
  reuse_operand(call, position);
  PlannedCall planned = {*call, NULL};
  planned.call.arena = planner->runner->scratch;
  if (call->scratch_size) {
    planned.scratch = planned_create(planner, PLACE_WORKSPACE, -1);
    planned.scratch->last_use = position;
    planned.scratch->lifetime = (Lifetime){position, position, call->scratch_size, 0};
    vec_push(planner->scratch, &planner->values, planned.scratch);
  }
  vec_push(planner->plan->arena, &planner->plan->calls, planned);
}

static bool fits_in_plan(const Call *call) {
  for (int i = 0; i < call->out_count; i++)
    if (!is_static_tensor(call->out[i])) return false;
  if (!call->lacks_values) return true;
  if (call->out_count != 1) return false;
  const Tensor *result = call->out[0];
  return result->dtype != DT_VARIANT && tensor_count(result) &&
         (!call->kernel->plan || tensor_size(result) <= MAX_LATE_SIZE);
}

// Returns false for one that must run alone.
static bool plan_instruction(Planner *planner, int position) {
  const Instruction *instruction = &planner->body->instructions[position];
  if (instruction->kernel->runs_alone) return false;
  Arena *arena = planner->plan->arena;
  int in_count = instruction->operand_count, out_count = instruction->result_count;
  Tensor **ports = NEW_ARRAY(arena, Tensor *, in_count + out_count);
  for (int i = 0; i < in_count; i++)
    ports[i] = &planned_operand(planner, &instruction->operands[i])->value.tensor;
  for (int i = 0; i < out_count; i++)
    ports[in_count + i] =
        &planned_create(planner, PLACE_WORKSPACE, instruction->first_result + i)->value.tensor;

  Call call = runner_call_of(planner->runner, instruction, ports);
  call_infer(&call);
  if (!fits_in_plan(&call)) return false;
  call.arena = arena;
  if (can_compute_now(&call)) {
    compute_now(planner, &call);
  } else {
    if (call.lacks_values)
      call_step(&call, call_plan_late, NULL, 0);
    else
      call_plan(&call);
    if (call_has_work(&call)) add_call(planner, &call, position);
  }
  runner_end_kernel(planner->runner);

  for (int i = 0; i < out_count; i++) {
    Planned *result = (Planned *)call.out[i];
    result->last_use = instruction->last_uses[i];
    if (!is_view(result))
      result->lifetime = (Lifetime){position, position, tensor_size(call.out[i]), 0};
    result->root->lifetime.last = (int)max_int(result->root->lifetime.last, result->last_use);
    vec_push(planner->scratch, &planner->values, result);
  }
  planner->input_count = planner->plan->inputs.count;
  return true;
}

static void extend_plan(void *argument) {
  Planner *planner = argument;
  for (Plan *plan = planner->plan; plan->end < planner->body->count; plan->end++) {
    Site *site = &planner->runner->frame->sites[planner->body->instructions[plan->end].site];
    site->runs_alone = site->runs_alone || !plan_instruction(planner, plan->end);
    if (site->runs_alone) return;
  }
}

// An instruction that fails here will run alone, and fail again, once those before it have run.
static void plan_instructions(Planner *planner) {
  Runner *runner = planner->runner;
  runner->planner = planner;
  catch_failure(&runner->failure, extend_plan, planner);
  runner->planner = NULL;
  runner_end_kernel(runner);
  planner->plan->inputs.count = planner->input_count;
}

static void place_values(Planner *planner) {
  Plan *plan = planner->plan;
  Lifetimes lifetimes = {0};
  FOR_EACH(value, planner->values) {
    Planned *root = value->root;
    if (value == root && root->place == PLACE_WORKSPACE) {
      if (root->lifetime.last < plan->end && !root->donor) {
        vec_push(planner->scratch, &lifetimes, &root->lifetime);
      } else {
        root->place = PLACE_STORAGE;
        vec_push(plan->arena, &plan->stored, root);
        if (root->last_use < plan->end) vec_push(plan->arena, &plan->dying, root->slot);
      }
    }
    if (root->place == PLACE_WORKSPACE)
      vec_push(plan->arena, &plan->fixed, value);
    else if (root->place != PLACE_KNOWN && value != root)
      vec_push(plan->arena, &plan->moving, value);
    if (value->last_use >= plan->end && value->place != PLACE_STORAGE)
      vec_push(plan->arena, &plan->outputs, value);
  }
  plan->workspace_size = lay_out_workspace(planner->scratch, lifetimes);
}

static void plan_release(void *plan) {
  FOR_EACH(owner, ((Plan *)plan)->owners) slot_clear(&owner->value);
}

static Plan *plan_create(Runner *runner, const Body *body, int start) {
  Arena *arena = arena_create(runner->arena), *scratch = arena_create(arena);
  Plan *plan = NEW(arena, Plan);
  *plan = (Plan){.arena = arena, .end = start};
  arena_defer(arena, plan_release, plan);
  Planner planner = {runner, plan, scratch, body, .by_slot = {.arena = scratch}};
  plan_instructions(&planner);
  place_values(&planner);
  for (int i = start; i < plan->end; i++) {
    FOR_EACH(slot, body->instructions[i].dying) {
      const Planned *value = map_get(&planner.by_slot, &runner->frame->slots[slot]);
      if (value->place == PLACE_INPUT) vec_push(arena, &plan->dying, slot);
    }
  }
  arena_destroy(scratch);
  plan->size = arena_size(arena);
  FOR_EACH(owner, plan->owners)
    if (owner->value.storage) plan->size += storage_capacity(owner->value.storage);
  return plan;
}

// Running a plan.

static void bind_workspace(Runner *runner, Plan *plan) {
  if (!runner->workspace || storage_capacity(runner->workspace) < plan->workspace_size) {
    Storage *larger = storage_create(NULL, plan->workspace_size);
    storage_release(runner->workspace);
    runner->workspace = larger;
  }
  char *workspace = storage_data(runner->workspace);
  if (plan->workspace == workspace) return;
  plan->workspace = workspace;
  FOR_EACH(value, plan->fixed) {
    value->value.tensor.data = workspace + value->root->lifetime.offset + value->offset;
  }
  for (int i = 0; i < plan->calls.count; i++) {
    PlannedCall *planned = &plan->calls.items[i];
    if (planned->scratch) planned->call.scratch = planned->scratch->value.tensor.data;
  }
}

// Whether all that refers to the donor's storage is done with it by the time the result is written.
static bool can_take_donation(const Runner *runner, const Plan *plan, const Planned *result) {
  const Planned *donor = result->donor->root;
  Storage *storage = donor->value.storage;
  // Storage outside a pool is, or was, a variable's. For strings, it holds their bytes too.
  if (!storage || (!storage->pool && result->value.tensor.dtype == DT_STRING)) return false;
  int others = atomic_load(&storage->references) - 1;
  // Replicas may read a variable at any time, and a device array may be what holds its storage.
  bool is_private = (!runner->branch || runner->is_elected) && !runner->program->client;
  if (!storage->pool && result->is_written_back && is_private) others--;
  for (int i = 0; others && i < plan->inputs.count; i++) {
    const Planned *input = plan->inputs.items[i];
    others -= input->value.storage == storage && input->is_dead_afterwards &&
              input->lifetime.last < result->lifetime.first;
  }
  return !others;
}

// Storage goes to the frame's slots before any step runs, so a failure leaves none with the plan.
static void bind_values(Runner *runner, const Plan *plan) {
  Slot *slots = runner->frame->slots;
  FOR_EACH(input, plan->inputs) {
    input->value.tensor.data = slots[input->slot].tensor.data;
    input->value.storage = slots[input->slot].storage;
  }
  FOR_EACH(root, plan->stored) {
    if (root->donor && can_take_donation(runner, plan, root)) {
      const Slot *input = &root->donor->root->value;
      root->value.storage = storage_retain(input->storage);
      root->value.tensor.data = (char *)input->tensor.data + root->donor->offset;
    } else {
      root->value.storage = storage_create(&runner->pool, root->lifetime.size);
      root->value.tensor.data = storage_data(root->value.storage);
    }
    slots[root->slot] = root->value;
  }
  FOR_EACH(view, plan->moving) {
    view->value.tensor.data = (char *)view->root->value.tensor.data + view->offset;
    view->value.storage = view->root->value.storage;
  }
  FOR_EACH(output, plan->outputs) {
    slots[output->slot] = (Slot){output->value.tensor, storage_retain(output->root->value.storage)};
  }
}

static void plan_run(Runner *runner, Plan *plan) {
  bind_workspace(runner, plan);
  bind_values(runner, plan);
  for (int i = 0; i < plan->calls.count; i++) {
    Call *call = &plan->calls.items[i].call;
    limits_check();
    if (runner->cancellation) check_cancellation(runner);
    runner->instruction = call->instruction;
    double start = runner->profile ? clock_seconds() : 0;
    if (call->may_overwrite) update_bound(call);
    call->step(call);
    if (runner->profile) profile_call(runner->profile, call, start);
    runner_end_kernel(runner);
  }
  release_slots(runner->frame, plan->dying);
}

// Keeping plans.

static bool plan_fits(const Plan *plan, const Slot *slots) {
  FOR_EACH(input, plan->inputs) {
    if (!same_form(&input->value.tensor, &slots[input->slot].tensor)) return false;
  }
  return true;
}

static KeptPlan keyed(Plan *plan, const Slot *slots) {
  uint64_t hash = 0;
  FOR_EACH(input, plan->inputs) {
    FOR_EACH(dim, dims_of(&slots[input->slot].tensor))
      hash = (hash + (uint64_t)dim) * 0x9e3779b97f4a7c15;
  }
  return (KeptPlan){plan, plan->inputs.count, (uint32_t)(hash >> 32)};
}

static KeptPlan take_plan(Site *site, int index) {
  KeptPlan *at = &site->plans.items[index], taken = *at;
  memmove(at, at + 1, (size_t)(--site->plans.count - index) * sizeof *at);
  return taken;
}

// The plan for the current shapes, which becomes the site's latest; or NULL. A site's plans may end
// at different places, and those with as many inputs have the same ones.
static Plan *find_plan(Site *site, const Slot *slots) {
  int latest = site->plans.count - 1;
  if (latest >= 0 && plan_fits(vec_last(site->plans).plan, slots))
    return vec_last(site->plans).plan;
  KeptPlan wanted = {.input_count = -1};
  for (int i = latest - 1; i >= 0; i--) {
    KeptPlan kept = site->plans.items[i];
    if (kept.input_count != wanted.input_count) wanted = keyed(kept.plan, slots);
    if (kept.hash != wanted.hash || !plan_fits(kept.plan, slots)) continue;
    take_plan(site, i);
    site->plans.items[site->plans.count++] = kept;
    return kept.plan;
  }
  return NULL;
}

// The oldest of the latest plans goes, and not the oldest of all: a cycle of more shapes than there
// is room for then still finds some, and the next plan gets memory that is in the cache.
static void make_room(Runner *runner, Site *site) {
  const Budget *budget = limits_current() ? limits_current()->budget : NULL;
  bool is_full = site->plans.count == MAX_PLANS || runner->plan_bytes > MAX_PLAN_BYTES ||
                 (budget && runner->plan_bytes > budget_max_bytes(budget) / PLANS_SHARE);
  if (!is_full || site->plans.count < LATEST_PLANS) return;
  Plan *plan = take_plan(site, site->plans.count - LATEST_PLANS).plan;
  runner->plan_bytes -= plan->size;
  arena_destroy(plan->arena);
}

// NULL if the first instruction must run alone.
static Plan *add_plan(Runner *runner, Site *site, const Body *body, int start) {
  make_room(runner, site);
  Plan *plan = plan_create(runner, body, start);
  if (plan->end == start) {
    arena_destroy(plan->arena);
    return NULL;
  }
  vec_push(runner->arena, &site->plans, keyed(plan, runner->frame->slots));
  runner->plan_bytes += plan->size;
  return plan;
}

int run_planned(Runner *runner, const Body *body, int start) {
  Site *site = &runner->frame->sites[body->instructions[start].site];
  if (site->runs_alone || runner->never_plans) return start;
  Plan *plan = find_plan(site, runner->frame->slots);
  if (!plan && !(plan = add_plan(runner, site, body, start))) return start;
  plan_run(runner, plan);
  return plan->end;
}
