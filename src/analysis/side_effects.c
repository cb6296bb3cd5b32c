#include "analysis/side_effects.h"

#include "analysis/dataflow.h"
#include "analysis/functions.h"
#include "dialects/tf_executor/tf_executor.h"

bool parallel_ids(Arena *arena, const Op *op, ParallelIds *ids) {
  *ids = (ParallelIds){0};
  const Op *wrapped = island_wrapped_op(op);
  FOR_EACH(item, str_split(arena, op_string(wrapped ? wrapped : op, PARALLEL_IDS_ATTR), ',')) {
    Strs parts = str_split(arena, item, ':');
    int64_t branch;
    if (parts.count != 2 || !(str_starts_with(item, "p") || str_starts_with(item, "r")) ||
        !str_to_int(parts.items[1], &branch))
      return false;
    vec_push(arena, ids, (ParallelId){parts.items[0], branch});
  }
  return true;
}

// The latest accesses to one resource.
typedef struct {
  const Resource *resource;
  Ops writes;      // What a read must follow.
  Ops accesses;    // What a write must follow: the reads since those writes, or else the writes.
  bool has_reads;  // Whether `accesses` holds reads.
  bool is_changed; // Since the current branch began.
  // The count of unknown reads that `accesses` are known to follow, along with the unknown writes;
  // or -1. Whether `writes` follow the unknown writes.
  int unknown_reads_followed;
  bool writes_follow_unknown;
} History;
typedef Vec(History *) Histories;

// All that the next op may have to follow.
typedef struct {
  Histories shared, solitary;
  PtrMap by_resource;
  int unknown_reads;
  bool had_barrier; // An unknown write, since the current branch began.
} Frontier;

static Frontier *frontier_create(Arena *arena) {
  Frontier *frontier = NEW(arena, Frontier);
  frontier->by_resource.arena = arena;
  return frontier;
}

static History *history_of(Frontier *frontier, const Resource *resource) {
  Arena *arena = frontier->by_resource.arena;
  History *history = map_get(&frontier->by_resource, resource);
  if (history) return history;
  history = NEW(arena, History);
  *history = (History){.resource = resource, .unknown_reads_followed = -1};
  map_put(&frontier->by_resource, resource, history);
  Histories *list = resource->is_solitary ? &frontier->solitary : &frontier->shared;
  vec_push(arena, list, history);
  return history;
}

static Histories all_histories(const Frontier *frontier) {
  Histories all = {0};
  vec_extend(frontier->by_resource.arena, &all, frontier->shared);
  vec_extend(frontier->by_resource.arena, &all, frontier->solitary);
  return all;
}

static void forget_shared(Frontier *frontier) {
  FOR_EACH(history, frontier->shared) map_put(&frontier->by_resource, history->resource, NULL);
  frontier->shared = (Histories){0};
  frontier->had_barrier = true;
}

// Adds what an access must follow. Returns whether that implies the accesses to unknown resources.
static bool follow(const Frontier *frontier, const History *history, bool writes, Ops *before) {
  if (!history) return false;
  vec_extend(frontier->by_resource.arena, before, writes ? history->accesses : history->writes);
  if (!writes) return history->writes_follow_unknown;
  const History *unknown = map_get(&frontier->by_resource, &unknown_resource);
  return history->unknown_reads_followed == frontier->unknown_reads ||
         (history->unknown_reads_followed >= 0 && !(unknown && unknown->has_reads));
}

static void find_predecessors(const Frontier *frontier, Access access, Ops *before) {
  bool writes = access.kind == ACCESS_WRITE, implied = false;
  if (access.resource == &unknown_resource) {
    FOR_EACH(history, frontier->shared)
      if (history->resource != &unknown_resource)
        implied |= follow(frontier, history, writes, before);
  } else {
    implied = follow(frontier, map_get(&frontier->by_resource, access.resource), writes, before);
  }
  if (!implied && !access.resource->is_solitary)
    follow(frontier, map_get(&frontier->by_resource, &unknown_resource), writes, before);
}

static void note_access(Frontier *frontier, Access access, Op *op) {
  Arena *arena = frontier->by_resource.arena;
  bool writes = access.kind == ACCESS_WRITE;
  if (access.resource == &unknown_resource) {
    if (writes) forget_shared(frontier);
    frontier->unknown_reads++;
  }
  History *history = history_of(frontier, access.resource);
  if (writes || !history->has_reads) history->accesses = (Ops){0};
  vec_push(arena, &history->accesses, op);
  history->has_reads = !writes;
  history->is_changed = true;
  if (writes) {
    history->writes = SUBLIST(history->accesses, 0, 1);
    history->writes_follow_unknown = true;
    history->unknown_reads_followed = frontier->unknown_reads;
  } else if (history->unknown_reads_followed < 0) {
    history->unknown_reads_followed = INT32_MAX; // It follows the unknown writes, but no read.
  }
}

static Ops advance(Frontier *frontier, Accesses accesses, Op *op) {
  Ops before = {0};
  int unknown = -1;
  FOR_EACH(access, accesses)
    if (access.resource == &unknown_resource) unknown = (int)access.kind;
  Accesses ordered = {0};
  FOR_EACH(access, accesses) {
    bool is_covered = access.resource != &unknown_resource && !access.resource->is_solitary &&
                      (int)access.kind <= unknown;
    if (access.kind != ACCESS_ALLOCATE && !is_covered)
      vec_push(frontier->by_resource.arena, &ordered, access);
  }
  FOR_EACH(access, ordered) find_predecessors(frontier, access, &before);
  if (op->id == OP_TF_EXECUTOR_fetch)
    FOR_EACH(history, frontier->solitary) follow(frontier, history, true, &before);
  FOR_EACH(access, ordered) note_access(frontier, access, op);
  return before;
}

// Parallel branches. Each starts from a copy of the frontier, and they are joined at their end.

typedef struct {
  ParallelId id; // The current branch.
  Frontier *outer;
  Vec(Frontier *) branches;
} Fork;
typedef Vec(Fork) Forks;

static Frontier *enter_branch(Fork *fork, int64_t branch) {
  Arena *arena = fork->outer->by_resource.arena;
  fork->id.branch = branch;
  Frontier *copy = frontier_create(arena);
  copy->unknown_reads = fork->outer->unknown_reads;
  FOR_EACH(original, all_histories(fork->outer)) {
    History *history = history_of(copy, original->resource);
    *history = *original;
    history->is_changed = false;
    history->accesses.capacity = history->writes.capacity = 0;
  }

  vec_push(arena, &fork->branches, copy);
  return copy;
}

static Frontier *join_branches(const Fork *fork) {
  Arena *arena = fork->outer->by_resource.arena;
  Frontier *joined = fork->outer;
  FOR_EACH(branch, fork->branches)
    if (branch->had_barrier) forget_shared(joined);
  joined->unknown_reads++; // No resource is known to follow the branches' unknown reads.
  PtrMap replaced = {.arena = arena};
  FOR_EACH(branch, fork->branches) {
    FOR_EACH(part, all_histories(branch)) {
      if (!part->is_changed) continue;
      History *history = history_of(joined, part->resource);
      if (map_add(&replaced, history))
        *history = (History){.resource = part->resource, .unknown_reads_followed = -1};
      vec_extend(arena, &history->writes, part->writes);
      vec_extend(arena, &history->accesses, part->accesses);
      history->has_reads |= part->has_reads;
      history->is_changed = true;
    }
  }
  FOR_EACH(history, all_histories(joined)) {
    if (!map_has(&replaced, history)) continue;
    history->writes = ops_in_order(arena, history->writes);
    history->accesses = ops_in_order(arena, history->accesses);
  }
  return joined;
}

static const ParallelId *find_group(ParallelIds ids, Str group) {
  for (int i = 0; i < ids.count; i++)
    if (str_equal(ids.items[i].group, group)) return &ids.items[i];
  return NULL;
}

// Leaves and enters branches until the forks are those that `op` is in.
static Frontier *move_to_branch(Arena *arena, Forks *forks, Frontier *frontier, const Op *op) {
  ParallelIds ids, entered = {0};
  if (!parallel_ids(arena, op, &ids)) ids.count = 0;
  const ParallelId *next = NULL;
  int kept = 0;
  while (kept < forks->count && (next = find_group(ids, forks->items[kept].id.group)))
    if (next->branch != forks->items[kept++].id.branch) break;
  while (forks->count > kept) frontier = join_branches(&vec_pop(forks));
  if (next && next->branch != vec_last(*forks).id.branch)
    frontier = enter_branch(&vec_last(*forks), next->branch);
  FOR_EACH(fork, *forks) vec_push(arena, &entered, fork.id);
  FOR_EACH(id, ids) {
    if (find_group(entered, id.group)) continue;
    vec_push(arena, forks, (Fork){id, frontier, {0}});
    frontier = enter_branch(&vec_last(*forks), id.branch);
  }
  return frontier;
}

static void add_edge(PtrMap *edges, const Op *from, Op *to) {
  if (!map_has(edges, from)) map_put(edges, from, NEW(edges->arena, Ops));
  Ops *list = map_get(edges, from);
  vec_push(edges->arena, list, to);
}

static void order_block(SideEffects *effects, const Block *block) {
  Arena *arena = effects->aliases->arena;
  Frontier *frontier = NULL;
  Forks forks = {0};
  FOR_OPS(op, block) {
    Accesses accesses = accesses_of(effects->accesses, op);
    if (!accesses.count) continue;
    frontier = move_to_branch(arena, &forks, frontier ? frontier : frontier_create(arena), op);
    FOR_EACH(predecessor, ops_in_order(arena, advance(frontier, accesses, op))) {
      add_edge(&effects->predecessors, op, predecessor);
      add_edge(&effects->successors, predecessor, op);
    }
  }
}

static void order_regions(SideEffects *effects, const Op *op) {
  FOR_EACH(region, op->regions)
    FOR_BLOCKS(block, region) order_block(effects, block);
}

SideEffects *side_effects_analyze(Arena *arena, Op *root) {
  SideEffects *effects = NEW(arena, SideEffects);
  AccessTable *accesses = accesses_analyze(arena, root);
  *effects = (SideEffects){accesses, accesses->aliases, {.arena = arena}, {.arena = arena}};
  FOR_EACH(func, defined_funcs(arena, root)) {
    order_regions(effects, func);
    FOR_NESTED_OPS(op, func) order_regions(effects, op);
  }
  return effects;
}

static Ops edges_of(const PtrMap *edges, const Op *op) {
  const Ops *list = map_get(edges, op);
  return list ? SUBLIST(*list, 0, list->count) : (Ops){0};
}

Ops effect_predecessors(const SideEffects *effects, const Op *op) {
  return edges_of(&effects->predecessors, op);
}

Ops effect_successors(const SideEffects *effects, const Op *op) {
  return edges_of(&effects->successors, op);
}

static Ops neighbours(Arena *arena, const SideEffects *effects, const Op *op, bool forwards) {
  Ops found = forwards ? effect_successors(effects, op) : effect_predecessors(effects, op);
  if (forwards) {
    vec_extend(arena, &found, op_users(arena, op));
  } else {
    FOR_EACH(input, op_inputs(arena, op))
      if (input->op) vec_push(arena, &found, input->op);
  }
  return found;
}

Ops ops_reached_between(Arena *arena, const SideEffects *effects, Ops members, bool forwards) {
  OpSet reached = op_set_of(arena, members);
  for (int i = 0; i < reached.list.count; i++) {
    Op *op = reached.list.items[i];
    FOR_EACH(other, neighbours(arena, effects, op, forwards)) {
      Op *place = other->erased ? NULL : op_ancestor_in(other, op->block);
      if (place && op_is_before(members.items[0], place) && op_is_before(place, vec_last(members)))
        op_set_add(&reached, place);
    }
  }
  return ops_in_order(arena,
                      SUBLIST(reached.list, members.count, reached.list.count - members.count));
}
