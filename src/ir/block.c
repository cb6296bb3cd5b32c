// Blocks and regions.
#include "ir/links.h"

Block *block_create(Context *context, Types args) {
  Block *block = NEW(context->arena, Block);
  block->context = context;
  block->order_is_valid = true;
  FOR_EACH(type, args) block_add_arg(block, type);
  return block;
}

Value *block_insert_arg(Block *block, int index, Type type, Loc loc) {
  BlockArgument *argument = NEW(block->context->arena, BlockArgument);
  *argument = (BlockArgument){{.type = type, .block = block}, loc};
  values_insert(block->context->arena, &block->args, &block->arg_capacity, index, &argument->value);
  return &argument->value;
}

void block_erase_args(Block *block, const bool *erase) { values_erase(&block->args, erase); }

static void block_detach(Block *block) {
  Region *region = block->region;
  if (!region) return;
  *(block->previous ? &block->previous->next : &region->first) = block->next;
  *(block->next ? &block->next->previous : &region->last) = block->previous;
  region->symbols = NULL;
  block->region = NULL;
  block->previous = block->next = NULL;
}

void block_insert(Block *block, Region *region, Block *before) {
  if (block == before) return;
  block_detach(block);
  block->region = region;
  block->next = before;
  block->previous = before ? before->previous : region->last;
  *(block->previous ? &block->previous->next : &region->first) = block;
  *(before ? &before->previous : &region->last) = block;
  region->symbols = NULL;
  Listener *listener = block->context->listener;
  if (listener)
    FOR_OPS(op, block) listener->inserted(listener, op);
}

void block_erase(Block *block) {
  FOR_OPS_REVERSED(op, block) op_erase(op);
  block_detach(block);
}

void block_splice(Block *block, Op *before, Op *first, const Op *end) {
  while (first && first != end) {
    Op *next = first->next;
    op_insert(first, block, before);
    first = next;
  }
}

Region *region_create(Context *context) { return NEW(context->arena, Region); }

Block *region_add_block(Context *context, Region *region, Types args) {
  Block *block = block_create(context, args);
  block_insert(block, region, NULL);
  return block;
}

void region_take_blocks(Region *to, Region *from) {
  FOR_BLOCKS(block, from) block_insert(block, to, NULL);
}

bool region_contains(const Region *region, const Block *block) {
  while (block && block->region != region) {
    const Op *parent = block_parent(block);
    block = parent ? parent->block : NULL;
  }
  return block != NULL;
}
